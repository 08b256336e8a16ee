//! Layered drawing of directed graphs.
