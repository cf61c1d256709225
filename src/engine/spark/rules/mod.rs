//! Rewrites of whole plans, where DataFusion would refuse a query or answer it unlike Spark.
//!
//! They are rules of the session, so that they also reach the plans of MERGE, UPDATE and DELETE.

mod correlation;
mod filter_order;
mod subquery;

pub(super) use self::filter_order::FilterInOrder;
pub(super) use self::subquery::SubqueriesToJoins;
