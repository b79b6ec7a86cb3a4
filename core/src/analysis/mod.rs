//! From a profile to figures. Everything here is pure, and knows nothing of capturing.
