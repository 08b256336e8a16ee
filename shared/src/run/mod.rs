//! What the collector stores and sends.
