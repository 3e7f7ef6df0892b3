//! Tensor cores, asynchronous copies and clusters give what an H100 gave. `card/tensor/record.rs` records that.

#[path = "../../card/tensor/moves.rs"]
mod moves;
#[path = "../../card/tensor/products.rs"]
mod products;
#[path = "../../card/tensor/trial.rs"]
mod trial;

use driver::emulated::take_activity;

use crate::digest::digest;
use crate::lab::Lab;

#[test]
fn outputs_and_bank_conflicts_agree_with_an_h100() {
    let _lab = Lab::new();
    let trials = Vec::from_iter(products::all().into_iter().chain(moves::all()));
    let recorded = Vec::from_iter(include_str!("h100-tensor.tsv").lines());
    assert_eq!(trials.len(), recorded.len(), "record the trials again");
    for (trial, line) in trials.iter().zip(recorded) {
        let digest = digest(&trial.run().unwrap());
        let activity = take_activity();
        activity.assert_no_findings();
        let conflicts = match trial.is_counted() {
            true => activity.launches[0].totals.bank_conflicts.to_string(),
            false => "-".to_owned(),
        };
        assert_eq!(format!("{}\t{digest:016x}\t{conflicts}", trial.name), line);
    }
}
