//! The checks of a Maven or Gradle build. Members are checked through their root.

use anyhow::Result;
use regex::Regex;

use super::dev_checks::{DevChecks, Step};
use super::subproject::Subproject;

const SETUP_JAVA: &str = "actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0";

pub const GRADLE_FILES: [&str; 4] = [
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
];

const USUAL_JDK: u32 = 21;
/// Current build tools need it.
const OLDEST_JDK: u32 = 17;

pub fn maven(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if project.is_inside(manifest) {
        return Ok(());
    }
    need_jdk(
        dev,
        asked_jdk(&project.text(manifest))?.unwrap_or(USUAL_JDK),
    );
    let command = format!("{} -B -ntp test", project.wrapper_or("mvnw", "mvn"));
    dev.checks.push(project.check("Maven tests", &command));
    Ok(())
}

pub fn gradle(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    let is_first = GRADLE_FILES.into_iter().find(|file| project.has(file)) == Some(manifest);
    if !is_first || GRADLE_FILES.iter().any(|file| project.is_inside(file)) {
        return Ok(());
    }
    // Without such sources, as in a multiplatform build or an app's wrapper for Android, the task
    // `test` is missing or needs other tools.
    let has_tests = project
        .files()
        .any(|(folder, _)| format!("/{}", folder.prefix).contains("/src/test/"));
    if !has_tests {
        return Ok(());
    }
    let asked = asked_jdk(&GRADLE_FILES.map(|file| project.text(file)).concat())?;
    let wrapper = project.text("gradle/wrapper/gradle-wrapper.properties");
    // Gradle runs on JDK 21 only since 8.5.
    let is_old = Regex::new(r"gradle-([1-7]\.|8\.[0-4][.-])")?.is_match(&wrapper);
    need_jdk(
        dev,
        asked.unwrap_or(if is_old { OLDEST_JDK } else { USUAL_JDK }),
    );
    let command = format!("{} test", project.wrapper_or("gradlew", "gradle"));
    dev.checks.push(project.check("Gradle tests", &command));
    Ok(())
}

fn asked_jdk(build_file: &str) -> Result<Option<u32>> {
    let asks = Regex::new(concat!(
        r"(?:java\.version>|release>|compiler\.target>|",
        r"JavaLanguageVersion\.of\(|jvmToolchain\()\s*([0-9]+)"
    ))?;
    Ok(asks
        .captures_iter(build_file)
        .filter_map(|found| found[1].parse().ok())
        .max())
}

fn need_jdk(dev: &mut DevChecks, version: u32) {
    let version = version.max(OLDEST_JDK);
    let inputs = vec![
        ("distribution", "temurin".into()),
        ("java-version", version.to_string()),
    ];
    dev.need_at_least(vec![version], Step::Uses(SETUP_JAVA, inputs));
}
