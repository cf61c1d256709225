//! Rewrites of whole plans, where DataFusion would refuse a query, answer it unlike Spark, or be slow.
//!
//! They are rules of the session, so that they also reach the plans of MERGE, UPDATE and DELETE.

mod correlation;
mod early_aggregate;
mod filter_order;
mod join_sides;
mod subquery;

pub(super) use self::early_aggregate::AggregateBeforeJoins;
pub(super) use self::filter_order::FilterInOrder;
pub(super) use self::join_sides::HoldSmallerSide;
pub(super) use self::subquery::SubqueriesToJoins;
