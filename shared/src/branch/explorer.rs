//! A profile, ready to be asked about.

use super::Profile;
use super::report::Spot;

/// Answers questions on a profile.
pub struct Explorer {
    profile: Profile,
}

impl Explorer {
    pub fn new(profile: Profile) -> Self {
        Explorer { profile }
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// What to call a spot beside its address.
    pub(super) fn label(&self, spot: Spot) -> String {
        self.profile.modules[spot.module as usize].name().into()
    }
}
