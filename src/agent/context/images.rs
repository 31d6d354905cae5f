//! The images in what the model is shown. One that cannot be had is named.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::Post;
use crate::agent::snapshot::Reader;
use crate::brief::data;
use crate::github::attachments::Attachment;
use crate::http::{DownloadLimits, github_timeout};
use crate::markdown::image_sources;
use crate::model::Image;
use crate::text::{cut, one_line};

/// In bytes. As base64, this is just within the 5 MB that every vendor takes.
const IMAGE_LIMIT: usize = 3_500_000;
/// They are sent again with every request.
const TOTAL_LIMIT: usize = 8_000_000;
const DOWNLOADS_AT_ONCE: usize = 4;
const NAMED_LIMIT: usize = 10;

pub struct Attached {
    pub images: Vec<Image>,
    /// A part of the prompt that names the others, and says why.
    pub left_out: Option<String>,
}

/// The first posts' images come first.
pub async fn read(reader: Reader<'_>, posts: &[Post]) -> Attached {
    let max_images = reader.settings.agent.context.max_images;
    let mut wanted = Vec::new();
    let mut passed_over = Vec::new();
    let mut met = HashSet::new();
    for post in posts {
        for source in image_sources(&post.text) {
            let name = name_of(&source);
            if !met.insert(name.clone()) {
                continue;
            }
            match Attachment::at(&source) {
                None => passed_over.push(format!("{name}: it is not attached on GitHub")),
                Some(_) if wanted.len() == max_images => {
                    passed_over.push(format!("{name}: context.max_images is {max_images}"));
                }
                Some(attachment) => wanted.push((name, attachment, post)),
            }
        }
    }

    // The client has refused a value that is no number.
    let time = github_timeout().unwrap_or_default();
    let limits = DownloadLimits {
        bytes: IMAGE_LIMIT,
        time,
    };
    let deadline = Instant::now() + time;
    let mut downloads = stream::iter(&wanted)
        .map(async |(name, attachment, post)| {
            let route = post.route.as_deref();
            let download = reader.github.attachment(attachment, route, limits);
            match timeout_at(deadline, download).await {
                Ok(bytes) => (name, bytes),
                Err(_) => (name, Err(anyhow!("it did not come in time"))),
            }
        })
        .buffered(DOWNLOADS_AT_ONCE);
    let mut images = Vec::new();
    let mut left_out = Vec::new();
    let mut room = TOTAL_LIMIT;
    while let Some((name, bytes)) = downloads.next().await {
        match bytes.and_then(|bytes| admit(name, &bytes, &mut room)) {
            Ok(image) => images.push(image),
            Err(error) => {
                tracing::warn!("the model will not see the image {name}: {error:#}");
                left_out.push(format!("{name}: {error:#}"));
            }
        }
    }
    left_out.extend(passed_over);
    Attached {
        images,
        left_out: list(left_out),
    }
}

fn admit(name: &str, bytes: &[u8], room: &mut usize) -> Result<Image> {
    let image = Image::new(name, bytes).context("it is no PNG, JPEG, WebP or GIF")?;
    *room = room
        .checked_sub(bytes.len())
        .context("the images are larger than 8 MB in all")?;
    Ok(image)
}

/// Without the query, which may hold a signature.
fn name_of(source: &str) -> String {
    let address = source.split(['?', '#']).next().unwrap_or_default();
    cut(&one_line(address), 200).into_owned()
}

fn list(mut lines: Vec<String>) -> Option<String> {
    if lines.is_empty() {
        return None;
    }
    if lines.len() > NAMED_LIMIT {
        let more = lines.len() - NAMED_LIMIT;
        lines.truncate(NAMED_LIMIT);
        lines.push(format!("[… {more} more images cut]"));
    }
    Some(data("Images that you cannot see", &lines.join("\n")))
}
