//! Drives the engine with no cluster and no clock: a small model of a cluster answers its effects, in simulated time.
#![expect(clippy::unwrap_used, reason = "the helpers of tests may panic as tests do")]

mod dice;
mod simulation;
mod stacks;
mod world;

mod properties;
mod recorded;
mod scenarios;
