"""What is unconfirmed but has no probe, because nothing in skflow depends on the answer."""

NOTE = """\
Also unconfirmed, and not tried because skflow does not depend on it:

- From when public repositories block `pull_request_target`. Only one optional example uses it,
  and says that it must be allowed.
- Whether `issues` runs may write the cache. The launcher uses no cache.
- Which image `ubuntu-latest` names. The story runs on both.
- Whether Ubuntu's bubblewrap has the fix for CVE-2026-87766. Nothing is mounted below a folder
  that a command can write.
- `Range` on a log, an unfinished job's log, and the permission for annotations. Only the whole
  logs of failed jobs are read.
- The length of a status's description, and `update-branch`. skflow sets no status, and makes its
  own merges.
- GraphQL's `collaborators` and `bodyHTML`. REST is asked for both.
- `git-upload-pack` without `info/refs`. git does the fetching.
- Duplicates, cycles and permissions of sub-issues and dependencies. skflow makes no such links.

No run on github.com can settle where GitHub Enterprise keeps its images, or whether it knows
`queue: max`.
"""
