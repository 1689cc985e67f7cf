//! The servers and clients that the parts run, and the means to isolate and measure them.

pub mod bare_sender;
pub mod coredns;
pub mod cpu_core;
pub mod dnsdrill;
pub mod dnsperf;
pub mod network;
pub mod process;
pub mod procfs;
pub mod scenario_run;
pub mod scripted_server;
