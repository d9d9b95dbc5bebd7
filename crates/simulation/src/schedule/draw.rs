//! Makes a schedule from a seed.
//!
//! Each has only some kinds of fault, since a fault that is always present would hide what another leads to. The
//! generator is not the provider's, so a seed keeps its set-up and its steps when the provider changes.

use std::time::Duration;

use fastrand::Rng;

use super::{Damage, Neighbour, Owners, Rates, Schedule, Setup, Step, Wait, Which};
use crate::api::{Cascade, Kind};
use crate::fixture::{COPY, Extras, Style};
use crate::models::Delays;

impl Schedule {
    pub fn draw(seed: u64) -> Self {
        let mut draw = Draw { rng: Rng::with_seed(seed), steps: Vec::new(), machines: 0 };
        let mut setup = draw.setup();
        draw.create();
        for _ in 0..draw.rng.usize(1..=5) {
            draw.episode();
        }
        if draw.rng.bool() {
            let kind = draw.one_of([Kind::Cluster, Kind::Cluster, Kind::Namespace]);
            draw.delete(kind);
        }
        let seed = draw.rng.u64(..);
        setup.style.extras = draw.extras(&setup);
        Self { seed, setup, steps: draw.steps }
    }
}

struct Draw {
    rng: Rng,
    steps: Vec<(Wait, Step)>,
    machines: u32,
}

impl Draw {
    fn one_of<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.rng.usize(..N)]
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    fn which(&mut self) -> Which {
        Which::Nth(self.rng.usize(..6))
    }

    fn setup(&mut self) -> Setup {
        let style = Style {
            identity: self.one_in(4),
            pool: !self.one_in(4),
            soft_power_off: self.one_in(4),
            extras: Extras::NONE,
        };
        let neighbour = match self.rng.u32(..8) {
            0 => Neighbour::Running,
            1 | 2 if style.identity => Neighbour::Prying,
            _ => Neighbour::Absent,
        };
        let mut delay = || self.one_of([5, 50, 1000]);
        let delays = Delays { collector: delay(), cluster_api: delay(), ipam: delay() };
        let mut rate = |rates: [u32; 2]| if self.one_in(3) { self.one_of(rates) } else { 0 };
        let faults = Rates {
            lost_request: rate([5, 30]),
            lost_reply: rate([5, 30]),
            late_request: rate([5, 30]),
            late_reply: rate([5, 30]),
            crash: rate([10, 40]),
            unavailable: rate([5, 30]),
            conflict: rate([50, 300]),
            lapsed_session: rate([5, 30]),
            failed_task: rate([50, 250]),
            forgotten_task: rate([50, 250]),
            early_clone: rate([500, 1000]),
        };
        Setup {
            style,
            neighbour,
            two_managers: self.one_in(5),
            policies: !self.one_in(3),
            task_limit: self.one_of([1, 20, 20]),
            delays,
            watch_latency: self.one_of([2, 50, 3000]),
            page_size: self.one_of([1, 500, 500]),
            clone_time: self.one_of([500, 10_000, 90_000]),
            task_time: self.one_of([50, 1000, 8000]),
            late_disks: self.one_in(6),
            faults,
        }
    }

    fn extras(&mut self, setup: &Setup) -> Extras {
        Extras {
            library: self.one_in(6),
            datastore_cluster: self.one_in(8),
            no_drs: self.one_in(8),
            remote_zone: self.one_in(2) && setup.style.identity,
            new_folder: self.one_in(6),
            attributes: self.one_in(8),
            no_tools: self.one_in(8) && setup.style.pool && setup.neighbour != Neighbour::Running,
        }
    }

    /// Adds a step after a wait of any length.
    fn later(&mut self, step: Step) {
        let wait = match self.rng.u32(..10) {
            0..=3 => Wait::Changes(self.rng.u32(1..=30)),
            4 | 5 => Wait::Time(Duration::from_millis(self.rng.u64(..3000))),
            6 | 7 => Wait::Time(Duration::from_millis(self.rng.u64(..40_000))),
            _ => Wait::Rest,
        };
        self.steps.push((wait, step));
    }

    /// Adds a step that races with what the last one has set off.
    fn at_once(&mut self, step: Step) {
        let wait = Wait::Changes(self.one_of([0, 0, 1, 2, 4, 8]));
        self.steps.push((wait, step));
    }

    fn episode(&mut self) {
        match self.rng.u32(..100) {
            0..12 => self.create(),
            12..32 => self.remove(),
            32..36 => self.pause(),
            36..48 => self.damage(),
            48..52 => self.retire(),
            52..58 => self.move_cluster(),
            58..70 => self.restore(),
            70..80 => self.administer(),
            80..85 => self.copy(),
            _ => {
                let fault = self.fault();
                self.later(fault);
                if self.rng.bool() {
                    self.delete_at_once();
                }
            }
        }
    }

    fn create(&mut self) {
        self.machines += 1;
        let step = match self.one_in(3) {
            true => Step::Scale { replicas: self.rng.u64(1..=2) },
            false => Step::Add { name: format!("c-m{}", self.machines) },
        };
        self.later(step);
    }

    fn remove(&mut self) {
        use Kind::*;
        match self.rng.u32(..10) {
            0 => self.later(Step::Scale { replicas: 0 }),
            1..=5 => self.delete(Machine),
            _ => {
                let kinds = [VSphereMachine, VSphereVM, MachineSet, IPAddressClaim, VSphereCluster, Secret, Cluster];
                let kind = self.one_of(kinds);
                self.delete(kind);
            }
        }
        // It may get the address that has just been freed.
        if self.one_in(3) {
            self.machines += 1;
            self.at_once(Step::Add { name: format!("c-m{}", self.machines) });
        }
    }

    fn deletion(&mut self, kind: Kind) -> Step {
        let cascade = self.one_of([Cascade::Background, Cascade::Background, Cascade::Foreground, Cascade::Orphan]);
        Step::Delete { kind, name: self.which(), cascade }
    }

    fn delete(&mut self, kind: Kind) {
        let step = self.deletion(kind);
        self.later(step);
    }

    fn delete_at_once(&mut self) {
        let kind = self.one_of([Kind::Machine, Kind::Machine, Kind::VSphereMachine, Kind::VSphereVM]);
        let step = self.deletion(kind);
        self.at_once(step);
    }

    /// Adds a step, often just after the watch that would show it has fallen behind.
    fn unseen(&mut self, kind: Kind, step: Step) {
        if self.rng.bool() {
            return self.later(step);
        }
        let seconds = self.rng.u64(1..40);
        self.later(Step::HoldWatch { kind, seconds });
        self.at_once(step);
    }

    fn pause(&mut self) {
        self.unseen(Kind::Cluster, Step::Pause);
        if self.rng.bool() {
            self.delete_at_once();
        }
        self.later(Step::Unpause);
    }

    fn damage(&mut self) {
        use Kind::*;
        let kind = self.one_of([VSphereCluster, VSphereMachine, VSphereVM, IPAddressClaim, Secret]);
        let how = self.one_of([Damage::DropOwners, Damage::DropFinalizers, Damage::OldApiVersion]);
        let name = self.which();
        self.later(Step::Damage { kind, name, how });
        if self.one_in(3) {
            self.delete_at_once();
        }
    }

    fn retire(&mut self) {
        let name = self.which();
        self.unseen(Kind::VSphereMachine, Step::Retire { name });
    }

    fn move_cluster(&mut self) {
        self.steps.push((Wait::Rest, Step::Unpause));
        self.unseen(Kind::Cluster, Step::Move);
    }

    fn restore(&mut self) {
        if self.rng.bool() {
            self.later(Step::Backup)
        } else {
            self.steps.push((Wait::Rest, Step::Backup))
        }
        if self.one_in(4) {
            self.create();
        }
        let (owners, paused) = (self.one_of([Owners::Stripped, Owners::Stripped, Owners::Kept]), self.rng.bool());
        let late = self.one_in(5);
        self.later(Step::Restore { owners, paused, late });
        if paused {
            self.later(Step::Unpause);
        }
        if self.one_in(6) {
            self.steps.push((Wait::Rest, Step::Reapply));
        }
    }

    fn copy(&mut self) {
        if self.rng.bool() {
            let seconds = self.one_of([0, 5, 120]);
            return self.steps.push((Wait::Rest, Step::Drill { seconds }));
        }
        let (name, with_provider_id) = (self.which(), self.rng.bool());
        self.later(Step::Copy { name, with_provider_id });
        if self.rng.bool() {
            let name = Which::Named(COPY.to_owned());
            self.later(Step::Delete { kind: Kind::Machine, name, cascade: Cascade::Background });
        }
    }

    fn administer(&mut self) {
        let name = self.which();
        let step = match self.rng.u32(..6) {
            0 => Step::PowerOffVm { name },
            1 => Step::DestroyVm { name },
            2 => Step::RenameVm { name },
            3 => Step::AttachDisk { name },
            _ => Step::HideVm { name, seconds: self.one_of([5, 20, 20, 90]) },
        };
        self.later(step);
        if self.rng.bool() {
            self.delete_at_once();
        }
    }

    fn fault(&mut self) -> Step {
        use Kind::*;
        let seconds = self.rng.u64(1..60);
        match self.rng.u32(..9) {
            0..=2 => Step::Crash,
            3 => Step::Restart,
            4 => Step::Isolate { seconds },
            5 => Step::BreakWatches { compact: self.rng.bool() },
            6 => {
                let kinds = [Cluster, Machine, VSphereCluster, VSphereMachine, VSphereVM, IPAddressClaim, IPAddress];
                Step::HoldWatch { kind: self.one_of(kinds), seconds }
            }
            7 => Step::LapseSessions,
            _ => Step::RestartVcenter { seconds },
        }
    }
}
