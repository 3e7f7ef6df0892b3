//! The page that a learner reads. Its list of budgets is made from `lesson.toml`, so that no answer
//! can fail on a budget that the page leaves out.

use crate::Lesson;
use crate::case::name_of;
use crate::formula::Scope;
use crate::lesson::{Budget, Sizes};

/// Where an explanation wants the list. Without it, the list comes last.
const PLACE: &str = "<!-- budgets -->\n";
const NOT_TIMED: &str = "This lesson has not been timed on one, and a saving in counts is not the same saving in time.\n\
    If you have a card, the checker times your answer beside the solution.";

impl Lesson {
    /// Its explanation, with every budget stated, and last its times on a card.
    pub fn page(&self) -> String {
        let (text, list) = (&self.explanation, self.budget_list());
        let page = match text.split_once(PLACE) {
            Some((before, after)) => format!("{before}{list}{after}"),
            None if list.is_empty() => text.clone(),
            None => format!("{}\n\n{list}", text.trim_end()),
        };
        let on_a_card = match self.times() {
            Ok(Some(times)) if times.is_solution_alone => format!(
                "Measured on {}, with {}: the solution took {:.1} µs. There is no slower right version to compare.",
                times.gpu, times.case, times.solution_microseconds
            ),
            Ok(Some(times)) => format!(
                "Measured on {}, with {}: the slower version took {:.1} µs, and the solution {:.1} µs.",
                times.gpu, times.case, times.microseconds, times.solution_microseconds
            ),
            _ if self.is_built_in => NOT_TIMED.to_owned(),
            _ => return page,
        };
        format!("{}\n\n**On a card.** {on_a_card}\n", page.trim_end())
    }

    fn budget_list(&self) -> String {
        let (budgets, cases) = (&self.manifest.budgets, &self.manifest.cases);
        let Some(example) = cases.last().filter(|_| !budgets.is_empty()) else {
            return String::new();
        };
        let items: String = budgets.iter().map(|it| item(it, example)).collect();
        let mut list = format!("**Budgets.** A right answer also has to keep to these:\n\n{items}");
        if items.contains(WHICH_IS) {
            list += &format!("\nThe numbers are for the test with {}.", name_of(example));
            if items.contains("ceil_div") || items.contains("//") {
                list += " In a formula, `ceil_div` divides and rounds up, and `//` rounds down.";
            }
            list.push('\n');
        }
        list
    }
}

const WHICH_IS: &str = "`, which is ";

fn item(budget: &Budget, example: &Sizes) -> String {
    let limits = [("most", &budget.at_most), ("least", &budget.at_least)];
    let stated = limits.into_iter().filter_map(|(side, limit)| {
        let limit = limit.as_ref()?;
        let value = match Scope::default().with(example).count(limit) {
            Ok(number) if number.to_string() == **limit => number.to_string(),
            Ok(number) => format!("`{limit}{WHICH_IS}{number}"),
            // It depends on the data too.
            Err(_) => format!("`{limit}`"),
        };
        Some(format!("- {}: at {side} {value}\n", budget.what))
    });
    stated.collect()
}

#[cfg(test)]
mod tests {
    use super::PLACE;
    use crate::Catalogue;

    #[test]
    fn a_page_states_each_budget_with_an_example() {
        let catalogue = Catalogue::built_in().unwrap();
        let mut lesson = catalogue.find("bank-conflicts").unwrap().clone();
        let stated = "- bank conflicts: at most 0\n- load and atomic requests: at most \
                      `56 * ceil_div(n, 256)`, which is 672\n";
        assert!(lesson.page().contains(stated), "{}", lesson.page());
        assert!(lesson.page().contains("for the test with n = 3001."));
        lesson.explanation = "# A page with no place for them".to_owned();
        assert!(lesson.page().contains(stated), "{}", lesson.page());
    }

    #[test]
    fn each_built_in_page_has_its_sections_and_a_picture() {
        for lesson in Catalogue::built_in().unwrap().lessons() {
            let (name, text) = (&lesson.name, &lesson.explanation);
            assert!(
                text.starts_with(&format!("# {}\n", lesson.title())),
                "{name}"
            );
            let headings: Vec<_> = text
                .lines()
                .filter_map(|it| it.strip_prefix("## "))
                .collect();
            let sections = [
                "The problem",
                "The idea",
                "A worked example",
                "Your task",
                "What it gains",
            ];
            assert!(headings.ends_with(&sections), "{name}: {headings:?}");
            assert!(text.contains("```text"), "{name}");
            assert_eq!(
                text.contains(PLACE),
                !lesson.manifest.budgets.is_empty(),
                "{name}"
            );
        }
    }
}
