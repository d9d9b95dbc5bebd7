//! Kubernetes label selectors and their evaluation.

use std::collections::BTreeMap;

objects! {
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub struct LabelSelector {
        /// Labels that must all be present with these values.
        pub match_labels: BTreeMap<String, String>,
        /// Tests on labels that must all pass.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub match_expressions: Vec<LabelExpression>,
    }

    #[schemars(extend("required" = ["key", "operator"]))]
    pub struct LabelExpression {
        /// The label to test.
        pub key: String,
        /// In, NotIn, Exists or DoesNotExist.
        pub operator: String,
        /// At least one value for In and NotIn; none for Exists and DoesNotExist.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub values: Vec<String>,
    }
}

/// A selector that the schema admits but that has no meaning. The text starts with a path within the selector.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("matchExpressions[{index}].operator {operator:?} {problem}")]
pub struct SelectorError {
    index: usize,
    operator: String,
    problem: &'static str,
}

impl LabelSelector {
    /// Whether `labels` are selected. An empty selector selects everything; a malformed one fails on any labels.
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> Result<bool, SelectorError> {
        let mut selected = self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value));
        for (index, LabelExpression { key, operator, values }) in self.match_expressions.iter().enumerate() {
            let label = labels.get(key);
            let listed = label.is_some_and(|value| values.contains(value));
            let verdict = match (operator.as_str(), values.is_empty()) {
                ("In", false) => Ok(listed),
                ("NotIn", false) => Ok(!listed),
                ("Exists", true) => Ok(label.is_some()),
                ("DoesNotExist", true) => Ok(label.is_none()),
                ("In" | "NotIn", true) => Err("needs at least one value"),
                ("Exists" | "DoesNotExist", false) => Err("takes no values"),
                _ => Err("is not one of In, NotIn, Exists and DoesNotExist"),
            };
            selected &= verdict.map_err(|problem| SelectorError { index, operator: operator.clone(), problem })?;
        }
        Ok(selected)
    }
}
