//! Rewrites `crds/`, and the types of the ClusterClass's variables, from the types.

use std::{error::Error, fs, path::Path};

use capv_api::crd;

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for (directory, files) in [("crds", crd::files()?), ("config/templates/topology", crd::class_files()?)] {
        for (name, content) in files {
            fs::write(root.join(directory).join(name), content)?;
        }
    }
    Ok(())
}
