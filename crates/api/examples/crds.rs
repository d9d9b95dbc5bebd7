//! Rewrites `crds/` from the types.

use std::{error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crds");
    fs::create_dir_all(&directory)?;
    for (name, content) in capv_api::crd::files()? {
        fs::write(directory.join(name), content)?;
    }
    Ok(())
}
