//! `groth16 serve`, as its clients and its operator see it.

mod client;
mod devices;
mod nginx;
mod process;
mod requests;
