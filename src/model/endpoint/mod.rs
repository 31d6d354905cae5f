//! Where requests go, and the credential that goes with them, whatever their wire format.
//!
//! Both come from the environment alone. A file may choose among the services, but each service
//! reads only its own variables, so no file decides where a credential is sent.

mod address;
mod credential;
mod federation;
mod services;
mod sigv4;
mod value;
mod variables;

pub(super) use federation::OAUTH_BETA;
pub(super) use services::{endpoint, own_variable};
pub(super) use value::Endpoint;

#[cfg(test)]
mod tests;
