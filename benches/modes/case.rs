//! One run of skflow that can be repeated.

use std::ffi::OsString;

use crate::support::{Skflow, World};

pub struct Case {
    pub world: World,
    /// Makes a fresh run ready, untimed.
    pub prepare: Box<dyn Fn(&World) -> Skflow>,
    /// The same run as the action's inputs. Absent if the action has no such mode.
    pub inputs: Option<Vec<(&'static str, String)>>,
    /// Another program, whose time a goal compares this one's with.
    pub yardstick: &'static [&'static str],
    /// Words of the last request to the model, which show that the run took the path it is named
    /// for.
    pub asks: &'static str,
}

impl Case {
    pub fn new(
        world: World,
        inputs: &[(&'static str, &str)],
        prepare: impl Fn(&World) -> Skflow + 'static,
    ) -> Self {
        let inputs = inputs.iter().map(|(name, it)| (*name, (*it).to_owned()));
        Self {
            world,
            prepare: Box::new(prepare),
            inputs: Some(inputs.collect()),
            yardstick: &[],
            asks: "",
        }
    }

    /// A command that needs nothing made ready between its runs.
    pub fn command(world: World, arguments: &[&str], inputs: &[(&'static str, &str)]) -> Self {
        let skflow = world.skflow(arguments).with_keys();
        Self::new(world, inputs, move |_| skflow.clone())
    }

    /// `skflow agent`, whose last request to the model has the words `asks`.
    pub fn agent(
        world: World,
        asks: &'static str,
        prepare: impl Fn(&World) -> Skflow + 'static,
    ) -> Self {
        Self {
            asks,
            ..Self::new(world, &[], prepare)
        }
    }
}

pub fn binary() -> OsString {
    std::env::var_os("SKFLOW_BIN").expect("scripts/bench.sh names the binary in SKFLOW_BIN")
}

/// The same run by the binary that is measured, in place of the tests' debug build.
pub fn released(mut skflow: Skflow) -> Skflow {
    skflow.program = binary().into();
    skflow
}
