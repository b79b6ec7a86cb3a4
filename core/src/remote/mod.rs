//! Jobs, controls and updates as lines over a prefix command.
