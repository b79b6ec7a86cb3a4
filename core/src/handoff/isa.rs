//! The captured kernel's own ISA among rga's reports, and its difference between two variants.
