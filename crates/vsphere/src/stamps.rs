//! Finding VMs by their stamp, which vCenter cannot search for: this reads one key of every VM.

use std::sync::Arc;

use crate::{
    MoRef, Result, Session,
    properties::{referred_by, wanted},
    vm::STAMP,
    wire::{soap::method, xml::el},
};

impl Session {
    /// The VMs that carry `stamp`. The answer is from a reading that began after this call did.
    pub async fn find_by_stamp(&self, stamp: &str) -> Result<Vec<MoRef>> {
        let stamped = self.stamped_vms().await?;
        let found: Vec<MoRef> = stamped.iter().filter(|(_, its)| its == stamp).map(|(vm, _)| vm.clone()).collect();
        self.mirror.note_found(&found);
        Ok(found)
    }

    /// Every VM that has a stamp, with that stamp. Callers who wait together share a reading.
    pub async fn stamped_vms(&self) -> Result<Arc<Vec<(MoRef, String)>>> {
        self.caches.stamps.get_since_now((), || self.read_stamps()).await
    }

    async fn read_stamps(&self) -> Result<Arc<Vec<(MoRef, String)>>> {
        let create = self.client.call(|soap| {
            method("CreateContainerView", &soap.views)
                .refer("container", &soap.root)
                .set("type", "VirtualMachine")
                .set("recursive", true)
        });
        let view = create.await?.required("returnval")?;
        let mut stamped = Vec::new();
        let spec = el("specSet").with(wanted("VirtualMachine", &[STAMP])).with(referred_by(&view, &["view"]));
        let read = self.client.retrieve(spec, |vm| {
            let stamp = vm.get(STAMP).map(|option| option.text_at("value").to_owned());
            stamped.extend(stamp.filter(|stamp| !stamp.is_empty()).map(|stamp| (vm.moref, stamp)));
            Ok(())
        });
        let read = read.await;
        // If this fails, the view ends with the session.
        let _ = self.client.call(|_| method("DestroyView", &view)).await;
        read.map(|()| Arc::new(stamped))
    }
}
