//! The commands of a Maven or Gradle build. Members are checked through their root.
//!
//! Both tools fetch parts of their test runner only when tests run, so the sandbox's set-up runs
//! the tests once, whatever their result.

use crate::init::commands::{Commands, SetupStep};
use crate::init::folder::Folder;

const SETUP_JAVA: &str = "actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0";

pub const MAVEN_FILE: &str = "pom.xml";
pub const GRADLE_FILES: [&str; 4] = [
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
];

const USUAL_JDK: u32 = 21;
/// Current build tools need it.
const OLDEST_JDK: u32 = 17;

/// What stands before a JDK's version in a build file.
const JDK_SETTINGS: [&str; 5] = [
    "java.version>",
    "release>",
    "compiler.target>",
    "JavaLanguageVersion.of(",
    "jvmToolchain(",
];

pub fn add_maven(commands: &mut Commands, project: Folder) {
    if project.is_inside(MAVEN_FILE) {
        return;
    }
    let jdk = asked_jdk(&project.text(MAVEN_FILE)).unwrap_or(USUAL_JDK);
    need_jdk(commands, jdk);
    let tests = format!("{} -B -ntp test", wrapper_or(project, "mvnw", "mvn"));
    let first_run = format!("{tests} -Dmaven.test.failure.ignore");
    add_tests(commands, project, "Maven tests", &tests, &first_run);
}

pub fn add_gradle(commands: &mut Commands, project: Folder) {
    if GRADLE_FILES.iter().any(|file| project.is_inside(file)) {
        return;
    }
    // Without such sources, as in a multiplatform build or an app's wrapper for Android, the task
    // `test` is missing or needs other tools.
    let has_tests = project
        .files()
        .any(|(folder, _)| format!("/{}", folder.prefix).contains("/src/test/"));
    if !has_tests {
        return;
    }
    let wrapper = project.text("gradle/wrapper/gradle-wrapper.properties");
    let jdk = match asked_jdk(&GRADLE_FILES.map(|file| project.text(file)).concat()) {
        Some(asked) => asked,
        // Gradle runs on JDK 21 only since 8.5.
        None if gradle_version(&wrapper).is_some_and(|version| version < (8, 5)) => OLDEST_JDK,
        None => USUAL_JDK,
    };
    need_jdk(commands, jdk);
    let gradle = wrapper_or(project, "gradlew", "gradle");
    let tests = format!("{gradle} test");
    let first_run = format!("{gradle} testClasses && ({tests} --continue || true)");
    add_tests(commands, project, "Gradle tests", &tests, &first_run);
}

/// The project's own wrapper script, if it has one. It may have lost its mode, so bash runs it.
fn wrapper_or(project: Folder, wrapper: &str, program: &str) -> String {
    if project.has(wrapper) {
        format!("bash {wrapper}")
    } else {
        program.to_owned()
    }
}

fn add_tests(commands: &mut Commands, project: Folder, name: &str, tests: &str, first_run: &str) {
    commands.dev.checks.push(project.check(name, tests));
    commands.sandbox.add_setup(project.command(first_run));
    let offline = project.check(name, &format!("{tests} --offline"));
    commands.sandbox.checks.push(offline);
}

/// From the address in the wrapper's settings, which ends as `gradle-7.6.4-bin.zip` does.
fn gradle_version(wrapper: &str) -> Option<(u32, u32)> {
    wrapper.split("gradle-").skip(1).find_map(|rest| {
        let (major, rest) = rest.split_once('.')?;
        Some((major.parse().ok()?, leading_number(rest)?))
    })
}

/// The newest JDK that the file names.
fn asked_jdk(build_file: &str) -> Option<u32> {
    let mut newest = None;
    for setting in JDK_SETTINGS {
        for rest in build_file.split(setting).skip(1) {
            newest = newest.max(leading_number(rest.trim_start()));
        }
    }
    newest
}

fn leading_number(text: &str) -> Option<u32> {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

fn need_jdk(commands: &mut Commands, version: u32) {
    let version = version.max(OLDEST_JDK);
    let text = version.to_string();
    let inputs = [("distribution", "temurin"), ("java-version", &text)];
    let step = SetupStep::uses(SETUP_JAVA, &inputs);
    for toolchains in [
        &mut commands.dev.toolchains,
        &mut commands.sandbox.toolchains,
    ] {
        toolchains.need_at_least(vec![version], step.clone());
    }
}
