//! What is made for other people to read: the summary, and the page's comparison of writes.

use serde_json::json;

use super::{SampleRun, create, lost};
use crate::results::exhibit::pair_writes;
use crate::results::{Exploration, summary};

#[test]
fn a_summary_tells_what_happened_what_should_have_and_how_to_repeat_it() {
    let folder = tempfile::tempdir().unwrap();
    let wrong = json!({"name": "a", "fault": "500", "target": "create `x` #1", "result": "wrong", "id": "3f2a9c01",
        "detail": "it ends with 2 Secrets <b>db-*</b>; without it, 1", "seconds": 1, "repeated": [2, 2],
        "profile": "/my results/a.yaml", "repeat": "kubefault run -p '/my results/a.yaml' -- sh -c '```'"});
    let survived = json!({"name": "b", "key": "k", "fault": "500", "target": "b", "result": "survived", "detail": "", "seconds": 1});
    let gone = json!({"id": "00000000", "status": "bug", "reason": "# [a](b)\n@all", "finding": "wrong", "trial_key": "k"});
    let results = json!({"exploration": 2, "command": "c", "done_shards": [0], "shards": 1, "planned": 2,
        "origin": {"kubefault": "9.9.9", "kubernetes": "v1.34.3"}, "known": [gone], "trials": [wrong, survived]});
    std::fs::write(folder.path().join("results.json"), results.to_string()).unwrap();
    std::fs::write(
        folder.path().join("a.yaml"),
        "# In /my results\nrules: []\n",
    )
    .unwrap();

    let expected = r#"<!-- kubefault summary -->
## kubefault: 1 new finding, 1 gone

Searched `c`: 2 trials: 1 wrong, 1 survived.

### `3f2a9c01` wrong: after `` 500 at create `x` #1 ``

- **What happened:** it ends with 2 Secrets \<b\>db-\*\</b\>
- **What should have, as with no fault:** 1
- It happened in 2 of 2 runs with this fault.

**To repeat it,** save this as `a.yaml`, and run the command below it. That fails for as long as the bug is there.

```yaml
rules: []
```

````sh
kubefault run -p a.yaml -- sh -c '```'
````

### Gone

- `00000000` `wrong` (bug: \# \[a\](b)\\n\@all)

### Versions

- Kubernetes: `v1.34.3`
- kubefault: `9.9.9`
"#;
    let results = Exploration::merge(&[folder.path().into()]).unwrap();
    assert_eq!(summary::of_exploration(&results), expected);
}

#[test]
fn a_write_that_only_one_run_made_stands_alone() {
    let trial = SampleRun::under(json!({"fault": "eof", "at": "response"}))
        .request(0.9, lost(create("a-*", "a-x")))
        .request(2.0, create("a-*", "a-y"))
        .request(3.0, create("c", "c"));
    let reference = SampleRun::idle(json!([]))
        .request(1.0, create("a-*", "a-z"))
        .request(1.5, json!({}))
        .request(2.0, create("b", "b"))
        .request(3.0, create("c", "c"));
    let pairs = pair_writes(&trial.journal(), &reference.journal(), str::to_owned);
    let sides: Vec<_> = pairs
        .iter()
        .map(|pair| (pair.trial.is_some(), pair.reference.is_some()))
        .collect();
    assert_eq!(
        sides,
        [(true, true), (true, false), (false, true), (true, true)]
    );
    assert_eq!(
        pairs[2].reference.as_ref().unwrap().text,
        "create secrets b: 201"
    );
}
