//! The command, run as a user runs it.

mod servers;
mod support;

mod agent;
mod audit;
mod compatibility;
mod completions;
mod config;
mod declared;
mod faults;
mod history;
mod hook;
mod install;
mod listen;
mod manual;
mod observe;
mod read;
mod run;
mod saved;
mod scan;
mod secrets;
mod trust;
mod windows;
mod wrap;
