//! Keeps each CPU model's graph, since parsing its formulas takes far longer than evaluating them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Graph;
use crate::catalog::{Catalog, CatalogError, Model};

/// The graphs of one catalog's models. Each is built when it is first asked for.
#[derive(Default)]
pub struct GraphCache {
    /// The key is the model's index in the catalog.
    graphs: Mutex<HashMap<Option<u16>, Arc<Graph>>>,
}

impl GraphCache {
    /// What [`Graph::of_model`] gives. Every call must pass the same `catalog`.
    pub fn of_model(
        &self,
        catalog: &Catalog,
        model: Option<&Model>,
    ) -> Result<Arc<Graph>, CatalogError> {
        let index = model.map(|model| model.index);
        let mut graphs = self.graphs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(graph) = graphs.get(&index) {
            return Ok(graph.clone());
        }

        let graph = Arc::new(Graph::of_model(catalog, model)?);
        graphs.insert(index, graph.clone());
        Ok(graph)
    }
}
