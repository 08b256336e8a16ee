//! Pan and zoom of a picture in a frame that scrolls.

use gloo_events::{EventListener, EventListenerOptions};
use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

pub const ZOOM_STEP: f64 = 1.4;
/// In pixels: room for the arrows beside a block.
const EDGE: f64 = 40.0;

/// The scrolling frame and the picture in it.
pub struct Viewport {
    pub frame: Element,
    pub svg: Element,
}

impl Viewport {
    pub fn of(frame: &NodeRef) -> Option<Self> {
        let frame: Element = frame.cast()?;
        Some(Viewport {
            svg: frame.first_element_child()?,
            frame,
        })
    }

    /// The factor that makes the whole picture fit.
    pub fn fit(&self) -> f64 {
        let picture = self.svg.get_bounding_client_rect();
        (f64::from(self.frame.client_width() - 2) / picture.width())
            .min(f64::from(self.frame.client_height() - 2) / picture.height())
    }

    /// Scales the picture about a point of the window, or about the frame's middle.
    pub fn zoom(&self, factor: f64, about: Option<(f64, f64)>) {
        let frame = self.frame.get_bounding_client_rect();
        let before = self.svg.get_bounding_client_rect();
        let (x, y) = about.unwrap_or((
            frame.x() + frame.width() / 2.0,
            frame.y() + frame.height() / 2.0,
        ));
        let natural: f64 = self
            .svg
            .get_attribute("width")
            .and_then(|width| width.parse().ok())
            .unwrap_or(1.0);
        let width = (before.width() * factor).clamp(natural / 200.0, natural * 3.0);
        let _ = self
            .svg
            .set_attribute("style", &format!("width:{width}px;height:auto"));
        let after = self.svg.get_bounding_client_rect();
        let factor = width / before.width();
        self.frame.scroll_by_with_x_and_y(
            after.x() + (x - before.x()) * factor - x,
            after.y() + (y - before.y()) * factor - y,
        );
    }

    /// Zooms by the wheel with Ctrl held, which is also how a touchpad tells of a pinch, until the
    /// result is dropped.
    pub fn zoom_by_wheel(self) -> EventListener {
        let target = self.frame.clone();
        let options = EventListenerOptions::enable_prevent_default();
        EventListener::new_with_options(&target, "wheel", options, move |event| {
            if let Some(event) = event
                .dyn_ref::<WheelEvent>()
                .filter(|event| event.ctrl_key() || event.meta_key())
            {
                event.prevent_default();
                let at = (event.client_x().into(), event.client_y().into());
                self.zoom(
                    ZOOM_STEP.powf(-event.delta_y().clamp(-50.0, 50.0) / 50.0),
                    Some(at),
                );
            }
        })
    }

    /// Scrolls the page as little as shows the part of `block` that is within the frame.
    pub fn bring_into_window(&self, block: &Element) {
        let frame = self.frame.get_bounding_client_rect();
        let block = block.get_bounding_client_rect();
        let top = block.top().max(frame.top());
        let bottom = block.bottom().min(frame.bottom());
        let height = f64::from(gloo_utils::document_element().client_height());
        let distance = (bottom - height).ceil().max(0.0).min(top.floor());
        gloo_utils::window().scroll_by_with_x_and_y(0.0, distance);
    }

    /// Scrolls the frame, and not the page, to put `block` in the middle if it is out of view or at
    /// the edge.
    pub fn reveal(&self, block: &Element) {
        let frame = self.frame.get_bounding_client_rect();
        let block = block.get_bounding_client_rect();
        if block.left() < frame.left() + EDGE
            || block.right() > frame.right() - EDGE
            || block.top() < frame.top()
            || block.bottom() > frame.bottom()
        {
            let x = block.x() + block.width() / 2.0 - frame.x() - frame.width() / 2.0;
            self.frame.scroll_by_with_x_and_y(
                x,
                block.y() + block.height() / 2.0 - frame.y() - frame.height() / 2.0,
            );
        }
    }
}
