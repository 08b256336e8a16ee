//! The colours and labels of a flame graph's frames, the same in a saved picture and in the page.

use std::borrow::Cow;

/// The hue and the saturation of each series. They are near Okabe and Ito's orange, sky blue, green
/// and purple, which stay apart under the common kinds of colour blindness. The last is grey.
const SERIES: [(u32, u32); 5] = [(36, 88), (204, 72), (160, 46), (322, 48), (220, 8)];

/// The CSS colour of a frame. Its `name` varies the shade, so that neighbours differ, and a frame
/// that `is_faint` is nearer the background.
pub fn colour(series: usize, name: &str, is_faint: bool, is_dark: bool) -> String {
    let (hue, saturation) = SERIES[series % SERIES.len()];
    let shade = crc32fast::hash(name.as_bytes()) % 9;
    let faintness = if is_faint { 11 } else { 0 };
    if is_dark {
        format!(
            "hsl({hue}, {}%, {}%)",
            saturation * 3 / 4,
            26 + shade - faintness * 2 / 3
        )
    } else {
        format!("hsl({hue}, {saturation}%, {}%)", 66 + shade + faintness)
    }
}

/// The CSS colour of a frame whose weight has shifted, from -1 for what has gone to 1 for what is
/// new.
pub fn change_colour(shift: f64, is_dark: bool) -> String {
    let (hue, saturation) = match shift {
        0.0 => SERIES[4],
        ..0.0 => (210, 80),
        _ => (8, 85),
    };
    // The root makes a change of a tenth plain to see.
    let strength = shift.abs().sqrt();
    let lightness = if is_dark {
        24.0 + 16.0 * strength
    } else {
        89.0 - 27.0 * strength
    };
    format!("hsl({hue}, {saturation}%, {lightness:.0}%)")
}

/// As much of `label` as fits in the room for so many `characters`. `None` if too little does.
pub fn fitted_label(label: &str, characters: f64) -> Option<Cow<'_, str>> {
    let room = characters as usize;
    if room < 3 {
        return None;
    }
    if label.chars().nth(room).is_none() {
        return Some(label.into());
    }
    Some(label.chars().take(room - 1).chain(['…']).collect())
}
