//! Ends the agent's waits and measurements, from another thread.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use crate::target::{Stopper, Watch};

#[derive(Default)]
pub struct Stop {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    is_asked: bool,
    stoppers: Vec<Weak<Stopper>>,
    children: Vec<Weak<Stop>>,
}

impl Stop {
    pub fn ask(&self) {
        let mut state = self.state();
        state.is_asked = true;
        for stopper in state.stoppers.iter().filter_map(Weak::upgrade) {
            stopper.stop();
        }
        for child in state.children.iter().filter_map(Weak::upgrade) {
            child.ask();
        }
        self.changed.notify_all();
    }

    pub fn is_asked(&self) -> bool {
        self.state().is_asked
    }

    /// One that is asked along with this one, and that can also be asked alone.
    pub fn child(&self) -> Arc<Stop> {
        let child = Arc::<Stop>::default();
        let mut state = self.state();
        child.state().is_asked = state.is_asked;
        state.children.retain(|child| child.strong_count() > 0);
        state.children.push(Arc::downgrade(&child));
        child
    }

    /// Sleeps for `time`, or until the stop is asked for.
    pub fn sleep(&self, time: Duration) {
        drop(
            self.changed
                .wait_timeout_while(self.state(), time, |state| !state.is_asked),
        );
    }

    /// A watch that ends after `limit` or at the stop. The stopper must outlive it.
    pub fn watch(&self, limit: Duration) -> io::Result<(Watch, Arc<Stopper>)> {
        let (watch, stopper) = Watch::new(Some(limit))?;
        let stopper = Arc::new(stopper);
        let mut state = self.state();
        if state.is_asked {
            stopper.stop();
        }
        state.stoppers.retain(|stopper| stopper.strong_count() > 0);
        state.stoppers.push(Arc::downgrade(&stopper));
        Ok((watch, stopper))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
