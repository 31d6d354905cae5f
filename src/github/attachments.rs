//! The images that people attach to issues and comments. They are downloaded without the token.

use anyhow::{Result, bail};
use reqwest::Url;

use super::{GitHub, server_url};
use crate::http::{DownloadError, DownloadLimits, download};
use crate::markdown::image_sources_in_html;

const GITHUB_COM: &str = "github.com";
/// Where github.com serves images to whoever has a signed address.
const SIGNED_HOST: &str = "private-user-images.githubusercontent.com";
/// Where it kept all images, in public, until 2023.
const PUBLIC_HOST: &str = "user-images.githubusercontent.com";

/// An address that is known to be an attachment's on this GitHub.
#[derive(Debug)]
pub struct Attachment {
    server: Url,
    /// Without a query.
    url: Url,
    /// The UUID, which is also in its signed address. An old public image has no such address.
    id: Option<String>,
}

impl Attachment {
    /// Absent for any other address, so that nobody's text decides where a request goes.
    pub fn at(address: &str) -> Option<Self> {
        Self::on(Url::parse(&server_url()).ok()?, address)
    }

    fn on(server: Url, address: &str) -> Option<Self> {
        let mut url = Url::parse(address).ok()?;
        // The client would send these as credentials.
        if !url.username().is_empty() || url.password().is_some() {
            return None;
        }
        url.set_query(None);
        url.set_fragment(None);
        let is_on_server = url.origin() == server.origin();
        let segments: Vec<&str> = url.path_segments()?.collect();
        let id = match segments[..] {
            ["user-attachments", "assets", id] if is_on_server && is_id(id) => Some(id),
            [_, _, "assets", user, id] if is_on_server && is_number(user) && is_id(id) => Some(id),
            _ if is_github_com(&server) && is_at(&url, PUBLIC_HOST) => None,
            // People also paste the signed address, which soon expires.
            _ => Some(signed_id(&server, &url)?),
        };
        let id = id.map(str::to_owned);
        Some(Self { server, url, id })
    }

    /// Its signed address among a page's images. The page may have been edited since the text was
    /// seen, so only the id pairs the two.
    fn signed_in(&self, html: &str) -> Option<Url> {
        let id = self.id.as_deref()?;
        let sources = image_sources_in_html(html);
        let mut urls = sources.iter().filter_map(|it| Url::parse(it).ok());
        urls.find(|url| signed_id(&self.server, url) == Some(id))
    }
}

/// The UUID in `/OWNER_ID/ASSET_ID-UUID.EXT`, if `url` is that on a host of `server`.
fn signed_id<'a>(server: &Url, url: &'a Url) -> Option<&'a str> {
    let is_servers = if is_github_com(server) {
        is_at(url, SIGNED_HOST)
    } else {
        let subdomain = format!(".{}", server.host_str()?);
        url.origin() == server.origin()
            || (url.scheme() == "https" && url.host_str()?.ends_with(&subdomain))
    };
    // A longer path could be a file in anybody's repository.
    let segments: Vec<&str> = url.path_segments()?.collect();
    let ([owner, file] | [_, owner, file]) = segments[..] else {
        return None;
    };
    let (asset, id) = file.split('.').next()?.split_once('-')?;
    if is_servers && is_number(owner) && is_number(asset) && is_id(id) {
        Some(id)
    } else {
        None
    }
}

fn is_github_com(server: &Url) -> bool {
    server.host_str() == Some(GITHUB_COM)
}

fn is_at(url: &Url, host: &str) -> bool {
    url.scheme() == "https" && url.host_str() == Some(host) && url.port().is_none()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_id(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

impl GitHub {
    /// `route` is the issue or the comment that shows it. In a private repository, only the signed
    /// address from there works. No error holds that address.
    pub async fn attachment(
        &self,
        attachment: &Attachment,
        route: Option<&str>,
        limits: DownloadLimits,
    ) -> Result<Vec<u8>> {
        let mut signed = None;
        if let Some(route) = route
            && attachment.id.is_some()
            && self.has_token()
        {
            match self.body_html(route).await {
                Ok(html) => signed = attachment.signed_in(&html),
                Err(error) => tracing::debug!("there is no signed address: {error:#}"),
            }
        }
        let url = signed.as_ref().unwrap_or(&attachment.url);
        let megabytes = limits.bytes as f64 / 1e6;
        let mut bytes = Vec::new();
        // GitHub redirects to its storage, whose hosts it does not publish.
        match download(url, limits, |url| self.is_as_secure(url), &mut bytes).await {
            Ok(()) => Ok(bytes),
            Err(DownloadError::TooLarge(_)) => bail!("it is larger than {megabytes} MB"),
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "0f8fad5b-d9cb-469f-a165-70867728950e";

    fn on(server: &str, address: &str) -> Option<Attachment> {
        Attachment::on(server.parse().unwrap(), &address.replace("ID", ID))
    }

    #[test]
    fn only_this_servers_attachments_are_recognised() {
        for address in [
            "https://github.com/user-attachments/assets/ID",
            "https://GitHub.com/user-attachments/assets/ID?raw=1",
            "https://github.com/acme/shop/assets/12/ID",
            "https://user-images.githubusercontent.com/12/34-ID.png",
            "https://private-user-images.githubusercontent.com/12/34-ID.png?jwt=x",
        ] {
            let attachment = on("https://github.com", address).expect(address);
            assert_eq!(attachment.url.query(), None);
            assert!(on("https://git.example", address).is_none(), "{address}");
        }
        for address in [
            "http://github.com/user-attachments/assets/ID",
            "https://github.com:8443/user-attachments/assets/ID",
            "https://github.com.example/user-attachments/assets/ID",
            "https://github.com@git.example/user-attachments/assets/ID",
            "https://me:word@github.com/user-attachments/assets/ID",
            "https://github.com/user-attachments/assets/../../login",
            "https://github.com/user-attachments/assets/..%2f..%2flogin",
            "https://github.com/acme/shop/raw/12/34-ID.png",
            "https://raw.githubusercontent.com/12/34-ID.png",
            "/user-attachments/assets/ID",
            "data:image/png;base64,AAAA",
        ] {
            assert!(on("https://github.com", address).is_none(), "{address}");
        }
    }

    #[test]
    fn a_signed_address_is_paired_by_its_host_and_its_whole_id() {
        for (server, signer) in [
            ("https://github.com", SIGNED_HOST),
            ("https://git.example", "git.example"),
            ("https://git.example", "media.git.example"),
        ] {
            let attachment = on(server, &format!("{server}/user-attachments/assets/ID")).unwrap();
            let right = format!("https://{signer}/12/34-{ID}.png?jwt=x");
            let sources = [
                format!("https://{signer}/12/34-0-{ID}.png?jwt=x"),
                format!("https://{signer}/12/34-other.png?{ID}"),
                format!("https://evilgit.example/12/34-{ID}.png"),
                format!("{server}/evil/repo/raw/12/34-{ID}.png"),
                right.clone(),
            ];
            let html = sources.map(|it| format!("<img src=\"{it}\">")).concat();
            assert_eq!(attachment.signed_in(&html).unwrap().as_str(), right);
        }
    }
}
