//! The query of a route that asks about many runs: the filters, and the route's own parameters.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use pmuscope_shared::run::api::RunQuery;

use super::Failure;
use crate::moments;

pub struct Parameters(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        let Query(pairs) = Query::try_from_uri(&request.uri).map_err(Failure::bad_request)?;
        Ok(Parameters(pairs))
    }
}

impl Parameters {
    /// The value of `name`, unless it is absent or empty. If it is given twice, [`Self::runs`]
    /// fails.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let at = self.0.iter().position(|(key, _)| key == name)?;
        Some(self.0.remove(at).1).filter(|value| !value.is_empty())
    }

    /// The filters. A parameter that is none of them, and has not been taken, is refused.
    pub fn runs(mut self) -> Result<RunQuery, Failure> {
        let mut moment = |name| {
            let moment = self.take(name).map(|text| moments::parse(&text));
            moment.transpose().map_err(Failure::bad_request)
        };
        let since_ms = moment("since")?;
        let until_ms = moment("until")?;

        let rest = serde_urlencoded::to_string(&self.0).map_err(Failure::bad_request)?;
        let filter = serde_urlencoded::from_str(&rest).map_err(Failure::bad_request)?;
        let mut query = RunQuery::new(filter);
        query.since_ms = since_ms;
        query.until_ms = until_ms;
        Ok(query)
    }
}
