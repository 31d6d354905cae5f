//! An address and a credential, and the requests that are made of them.

use bytes::Bytes;
use http::Method;
use reqwest::Url;

use super::address::join;
use super::credential::Credential;
use crate::model::Failure;

#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Absent if a variable is missing.
    pub(super) base_url: Option<Url>,
    pub credential: Credential,
    /// The variables that decide the address, as a message names them.
    pub address_variables: String,
    /// What must be set before a request can be made.
    pub missing: Vec<String>,
}

impl Endpoint {
    /// A request for `target`, which is a path below the base URL and perhaps a query. It has no
    /// credential yet.
    pub fn request(
        &self,
        method: Method,
        target: &str,
        headers: Vec<(&'static str, String)>,
        body: Bytes,
    ) -> Result<http::Request<Bytes>, Failure> {
        let Some(base_url) = &self.base_url else {
            return Err(Failure::unset(&self.missing));
        };
        let mut request = http::Request::builder()
            .method(method)
            .uri(join(base_url, target)?.as_str())
            .header("content-type", "application/json");
        for (name, value) in headers {
            request = request.header(name, value);
        }
        request.body(body).map_err(|error| {
            Failure::unavailable(format!(
                "{} or the provider's `betas` cannot be sent: {error}",
                self.address_variables
            ))
        })
    }
}
