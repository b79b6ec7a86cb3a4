//! What must hold under default settings: no leak, no loss, and bounds on any input.
