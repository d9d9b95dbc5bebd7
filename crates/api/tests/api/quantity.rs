//! Quantities.

use capv_api::{Quantity, QuantityError};
use proptest::prelude::*;
use serde_json::json;

#[test]
fn hertz_and_bytes_round_up_exactly() {
    let hair_over = format!("2.{}1G", "0".repeat(60));
    for (text, mhz) in [("2G", 2000), ("2.4G", 2400), ("1", 1), ("1n", 1), ("2e9", 2000), ("+.5E+7", 5), ("-1M", -1)] {
        assert_eq!(Quantity::from(text).mhz(), Ok(Some(mhz)), "{text}");
    }
    for (text, mhz) in [(hair_over.as_str(), 2001), ("1e-999999999", 1), ("1E", 1_000_000_000_000), ("1Ki", 1)] {
        assert_eq!(Quantity::from(text).mhz(), Ok(Some(mhz)), "{text}");
    }
    for (text, mib) in [("4Gi", 4096), ("1.5Gi", 1536), ("1G", 954), ("1048577", 2), ("1.Mi", 1), ("7Ei", 7 << 40)] {
        assert_eq!(Quantity::from(text).mib(), Ok(Some(mib)), "{text}");
    }
    for zero in [Quantity::Int(0), "0".into(), "-0.0Gi".into(), "0e999999999".into()] {
        assert_eq!((zero.mhz(), zero.mib()), (Ok(None), Ok(None)), "{zero}");
    }
}

#[test]
fn what_is_no_quantity_is_named() {
    for text in ["", "G", ".", "1.2.3", "2GHz", "1e1.5", "1e", " 1", "1K", "--1", "٣"] {
        assert_eq!(Quantity::from(text).mhz(), Err(QuantityError::Malformed(text.into())));
    }
    for text in ["1e27", "1e2147483647", &"9".repeat(100)] {
        assert_eq!(Quantity::from(text).mib(), Err(QuantityError::TooLarge(text.into())));
    }
}

#[test]
fn the_spelling_is_kept_but_the_value_is_compared() {
    let spellings = json!([2_000_000_000, "2000000000", "2000M", "2G"]);
    let read: Vec<Quantity> = serde_json::from_value(spellings.clone()).unwrap();
    assert_eq!(json!(read), spellings);
    assert!(read.iter().all(|quantity| *quantity == read[0]));
    assert_ne!(read[0], "2Gi".into());
    assert_ne!(Quantity::from("x"), "y".into());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn fractions_agree_with_whole_number_arithmetic(thousandths in 1..u64::from(u32::MAX)) {
        let number = format!("{}.{:03}", thousandths / 1000, thousandths % 1000);
        let mib = Quantity::from(format!("{number}Gi")).mib().unwrap().unwrap();
        prop_assert_eq!(mib.cast_unsigned(), (thousandths * 1024).div_ceil(1000));
        let mhz = Quantity::from(format!("{number}k")).mhz().unwrap().unwrap();
        prop_assert_eq!(mhz.cast_unsigned(), thousandths.div_ceil(1_000_000));
    }
}
