//! Scalar SSA under structured control flow.
