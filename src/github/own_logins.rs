//! Whose comments count as skflow's. Anybody can paste a record, so only its author makes it one.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{ApiError, Comment, GitHub, Login, User};
use crate::env;

/// The login of a job's own `GITHUB_TOKEN`.
const JOB_BOT: &str = "github-actions[bot]";

/// One repository's jobs and local runs may use different tokens, and must still find each
/// other's records.
#[derive(Clone, Debug)]
pub struct OwnLogins {
    /// Whom this run writes as.
    pub token: Login,
    /// The App that other runs write as.
    app: Option<Login>,
}

impl OwnLogins {
    pub fn of_the_job() -> Self {
        Self {
            token: Login::new(JOB_BOT),
            app: None,
        }
    }

    pub fn wrote(&self, comment: &Comment) -> bool {
        self.has(&comment.user.login)
    }

    pub fn has(&self, author: &Login) -> bool {
        *author == self.token || author.as_str() == JOB_BOT || self.app.as_ref() == Some(author)
    }
}

impl GitHub {
    pub async fn own_logins(&self) -> Result<OwnLogins> {
        Ok(OwnLogins {
            token: self.token_login().await?,
            app: env::var("SKFLOW_APP_LOGIN").map(|name| Login::of_bot(&name)),
        })
    }

    /// REST does not tell whose an App's or a job's token is, so GraphQL is asked first.
    pub async fn token_login(&self) -> Result<Login> {
        #[derive(Deserialize)]
        struct Data {
            viewer: User,
        }
        let viewer = self.query::<Data>("{ viewer { login } }", Value::Null);
        let user = match viewer.await {
            Ok(data) => Ok(data.viewer),
            // This server has no GraphQL.
            Err(error) if ApiError::status_of(&error) == Some(404) => self.get("/user").await,
            Err(error) => Err(error),
        };
        Ok(user.context("cannot tell whose token this is")?.login)
    }
}
