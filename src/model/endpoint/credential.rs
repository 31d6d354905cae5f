//! The ways in which a request says who sends it.

use bytes::Bytes;
use chrono::Utc;
use http::{HeaderValue, Request};
use secrecy::{ExposeSecret, SecretString};

use super::federation::Federation;
use super::sigv4::{AwsKeys, Scope};
use crate::http::Retry;
use crate::model::Failure;
use crate::{env, secrets};

pub const AWS_KEY_ID: &str = "AWS_ACCESS_KEY_ID";
pub const AWS_SECRET: &str = "AWS_SECRET_ACCESS_KEY";
const AWS_SESSION: &str = "AWS_SESSION_TOKEN";

#[derive(Clone, Debug)]
pub enum Credential {
    /// It is sent if it is set.
    Key {
        variable: String,
        header: Header,
    },
    /// A bearer token that a cloud's login step has made, and that skflow cannot renew.
    Token {
        variable: &'static str,
    },
    AwsSignature(Scope),
    Federation(Box<Federation>),
}

/// The header that carries a secret.
#[derive(Clone, Copy, Debug)]
pub enum Header {
    /// `Authorization: Bearer …`
    Bearer,
    /// The bare secret, under each of these names.
    Named(&'static [&'static str]),
}

impl Credential {
    pub async fn add_to(&self, request: &mut Request<Bytes>) -> Result<(), Retry<Failure>> {
        let added = match self {
            Self::Key { variable, header } => add(request, secrets::from_env(variable), *header),
            Self::Token { variable } => add(request, secrets::from_env(variable), Header::Bearer),
            Self::AwsSignature(scope) => scope.sign(request, &aws_keys(), Utc::now()),
            Self::Federation(federation) => {
                add(request, Some(federation.token().await?), Header::Bearer)
            }
        };
        added.map_err(|_| {
            let message = format!("{} cannot be sent in a header", self.name());
            Retry::Never(Failure::unavailable(message))
        })
    }

    /// Drops a credential that was rejected, and tells whether a new one can be had.
    pub async fn renew(&self) -> bool {
        let Self::Federation(federation) = self else {
            return false;
        };
        federation.forget_token().await;
        true
    }

    /// The variable that holds the secret, if one does.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Key { variable, .. } => Some(variable),
            Self::Token { variable } => Some(variable),
            Self::AwsSignature(_) => Some(AWS_SECRET),
            Self::Federation(_) => None,
        }
    }

    /// As the subject of a sentence.
    pub fn name(&self) -> String {
        match self {
            Self::Key { variable, .. } => format!("the key in {variable}"),
            Self::Token { variable } => format!("the token in {variable}"),
            Self::AwsSignature(_) => {
                format!("the credential in {AWS_KEY_ID}, {AWS_SECRET} and {AWS_SESSION}")
            }
            Self::Federation(federation) => format!("the token for {}", federation.identity),
        }
    }

    pub fn rejected(&self) -> String {
        let advice = match self {
            Self::Key { .. } | Self::Federation(_) => "",
            Self::Token { .. } => {
                ", or has expired; it must outlast budget.max_minutes, and a new run gets a new one"
            }
            Self::AwsSignature(_) => {
                ", or has expired; the login step's role-duration-seconds must outlast \
                 budget.max_minutes"
            }
        };
        format!("{} was rejected{advice}", self.name())
    }
}

fn add(
    request: &mut Request<Bytes>,
    secret: Option<SecretString>,
    header: Header,
) -> Result<(), http::Error> {
    let Some(secret) = secret else {
        return Ok(());
    };
    let secret = secret.expose_secret();
    let (names, text) = match header {
        Header::Bearer => (&["authorization"][..], format!("Bearer {secret}")),
        Header::Named(names) => (names, secret.to_owned()),
    };
    let mut value = HeaderValue::try_from(text)?;
    value.set_sensitive(true);
    for name in names {
        request.headers_mut().insert(*name, value.clone());
    }
    Ok(())
}

fn aws_keys() -> AwsKeys {
    AwsKeys {
        id: env::var(AWS_KEY_ID).unwrap_or_default(),
        secret: secrets::from_env(AWS_SECRET).unwrap_or_default(),
        session: secrets::from_env(AWS_SESSION),
    }
}
