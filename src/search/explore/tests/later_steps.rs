//! A difference that shows only after its fault's step may be a race of the program's own.

use crate::oracle;
use crate::results::TrialOutcome;
use crate::search::explore::established::Established;
use crate::search::explore::inquiry::{Haste, Inquiry, Purpose, Sighting};
use crate::search::judge::{Aim, Judgement, Symptom};

/// Makes the runs that an inquiry asks for. The first `showing` of them have the difference.
fn inquire(showing: usize) -> (Vec<Purpose>, TrialOutcome) {
    let established = Established::default();
    let mut inquiry = Inquiry::new(Aim::Connection, true, Haste::Allowed);
    let mut purposes = Vec::new();
    while let Some(purpose) = inquiry.next(&established) {
        let mut judgement = Judgement {
            outcome: TrialOutcome::Survived,
            symptom: None,
            detail: String::new(),
            differences: Vec::new(),
        };
        if purposes.len() < showing {
            let object = Default::default();
            judgement.outcome = TrialOutcome::Wrong;
            judgement.symptom = Some(Symptom::StepDiffers(oracle::Symptom::Missing { object }));
        }
        inquiry.add(Sighting {
            purpose,
            judgement,
            met_its_fault: purpose != Purpose::Control,
            is_undisturbed: purpose == Purpose::Control,
            differs_later: true,
            is_known: false,
        });
        purposes.push(purpose);
    }
    (purposes, inquiry.conclude(&established).unwrap().outcome)
}

#[test]
fn two_runs_that_agree_are_not_enough() {
    assert_eq!(inquire(2).1, TrialOutcome::Flaky);
}

#[test]
fn three_are_a_finding_once_runs_with_no_faults_have_lacked_it() {
    let (purposes, outcome) = inquire(3);
    let with_the_fault = [Purpose::Glance, Purpose::Trial, Purpose::Confirmation];
    assert_eq!(purposes[..3], with_the_fault);
    assert_eq!(purposes[3..], [Purpose::Control; 5]);
    assert_eq!(outcome, TrialOutcome::Wrong);
}
