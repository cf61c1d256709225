//! OVER clauses, and the stages of a plan that compute window functions.

use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::utils::{find_window_exprs, group_window_expr_by_sort_keys};
use datafusion::logical_expr::{
    Expr, LogicalPlan, Window, WindowFrame, WindowFrameBound, WindowFrameUnits, lit,
};
use sqlparser::ast::{self, NamedWindowExpr, Spanned};

use super::expression::is_window;
use super::grouping::replace;
use super::limits::check_plan;
use super::query::sort_key;
use super::scope::Scope;
use super::select::Clauses;
use super::{PlanError, Planner, Result, refuse};
use crate::engine::spark::cast::{OnFault, cast};
use crate::engine::spark::data_type::{DAY_INTERVAL, is_datetime, is_number, timestamp};
use crate::engine::spark::functions::Over;
use crate::engine::spark::{Mode, Typed};
use crate::sql::interval::Fields;
use crate::sql::{Zone, same_name, scalar};

impl Planner<'_> {
    pub(super) fn over(&self, window: &ast::WindowType, scope: Scope) -> Result<Over> {
        let spec = match window {
            ast::WindowType::NamedWindow(name) => named_window(name, scope.windows)?,
            ast::WindowType::WindowSpec(spec) => inherit(spec, scope.windows)?,
        };
        let partition_by =
            spec.partition_by.iter().map(|key| Ok(one_zero(self.expression(key, scope)?).expr));
        let partition_by = partition_by.collect::<Result<_>>()?;
        let keys = spec.order_by.iter().map(|key| self.expression(&key.expr, scope).map(one_zero));
        let mut keys = keys.collect::<Result<Vec<_>>>()?;
        // Where a key plus its distance overflows, DataFusion takes in the rows with a NULL key.
        if let (Some(ast::WindowFrame { units: ast::WindowFrameUnits::Range, .. }), [key]) =
            (&spec.window_frame, keys.as_mut_slice())
            && key.ty.is_signed_integer()
        {
            *key = cast(key.clone(), &DataType::Int64, OnFault::Fail)?;
        }
        let frame = match &spec.window_frame {
            Some(frame) => self.frame(frame, &keys)?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        let keys = keys.into_iter().zip(&spec.order_by);
        let mut order_by = keys.map(|(value, key)| sort_key(value, &key.options)).collect();
        frame.regularize_order_bys(&mut order_by)?;
        Ok(Over { partition_by, order_by, frame })
    }

    fn frame(&self, frame: &ast::WindowFrame, keys: &[Typed]) -> Result<WindowFrame> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        let units = match frame.units {
            ast::WindowFrameUnits::Rows => WindowFrameUnits::Rows,
            ast::WindowFrameUnits::Range => WindowFrameUnits::Range,
            ast::WindowFrameUnits::Groups => return Err(PlanError::unsupported("A GROUPS frame")),
        };
        let distance = |distance: &Option<Box<ast::Expr>>| -> Result<_> {
            match distance {
                None => Ok(ScalarValue::UInt64(None)),
                Some(rows) if units == WindowFrameUnits::Rows => {
                    Ok((self.count(rows, "ROWS")? as u64).into())
                }
                Some(range) => {
                    let message =
                        "RANGE needs one ORDER BY key, and a constant distance that suits it.";
                    let distance = range_distance(&self.expression(range, Scope::default())?, keys);
                    let distance =
                        distance.ok_or_else(|| PlanError::new(message).at(range.span()))?;
                    refuse([(
                        keys.iter().any(|key| needs_zone(&distance, &key.ty)),
                        "In this time zone, a RANGE of days or months over a TIMESTAMP",
                    )])?;
                    Ok(distance)
                }
            }
        };
        let bound = |bound: &ast::WindowFrameBound| -> Result<_> {
            Ok(match bound {
                CurrentRow => WindowFrameBound::CurrentRow,
                Preceding(amount) => WindowFrameBound::Preceding(distance(amount)?),
                Following(amount) => WindowFrameBound::Following(distance(amount)?),
            })
        };
        let (start, end) = (&frame.start_bound, frame.end_bound.as_ref().unwrap_or(&CurrentRow));
        let (first, last) = (bound(start)?, bound(end)?);
        let is_backwards = match (&first, &last) {
            (WindowFrameBound::Preceding(from), WindowFrameBound::Preceding(to)) => {
                to.is_null() || (!from.is_null() && from < to)
            }
            (WindowFrameBound::Following(from), WindowFrameBound::Following(to)) => {
                from.is_null() || (!to.is_null() && from > to)
            }
            (WindowFrameBound::Following(_), _) | (_, WindowFrameBound::Preceding(_)) => true,
            _ => false,
        };
        if is_backwards {
            return Err(PlanError::new("The window's frame ends before it starts."));
        }
        Ok(WindowFrame::new_bounds(units, first, last))
    }

    /// Adds a stage for each order that windows need, and makes `clauses` refer to the results.
    pub(super) fn windows(
        &self,
        mut plan: LogicalPlan,
        clauses: &mut Clauses,
    ) -> Result<LogicalPlan> {
        let calls = find_window_exprs(clauses.exprs().into_iter().map(|expr| &*expr));
        for call in &calls {
            let mut windows = 0;
            let is_nested = call.exists(|expr| {
                windows += usize::from(is_window(expr));
                Ok(windows > 1)
            });
            refuse([(is_nested?, "A window function inside another")])?;
        }
        for (_, calls) in group_window_expr_by_sort_keys(calls)? {
            let results: Vec<_> = calls
                .into_iter()
                .map(|call| (call, Column::from_name(self.unique("window"))))
                .collect();
            let calls: Vec<Expr> =
                results.iter().map(|(call, field)| call.clone().alias(&field.name)).collect();
            plan = LogicalPlan::Window(Window::try_new(calls, plan.into())?);
            check_plan(&plan)?;
            replace(clauses.exprs(), &results)?;
        }
        Ok(plan)
    }
}

/// Makes -0.0 the same key as 0.0, which Arrow tells apart.
pub(in crate::engine) fn one_zero(key: Typed) -> Typed {
    match ScalarValue::new_zero(&key.ty) {
        Ok(zero) if key.ty.is_floating() => Typed { expr: key.expr + lit(zero), ty: key.ty },
        _ => key,
    }
}

/// Whether the distance from a key depends on the session's zone, which DataFusion doesn't know.
fn needs_zone(distance: &ScalarValue, key: &DataType) -> bool {
    let zone = Mode::current().zone;
    let ScalarValue::IntervalMonthDayNano(Some(distance)) = distance else { return false };
    let has_days = distance.days != 0 || i128::from(distance.nanoseconds) >= scalar::DAY;
    let varies = distance.months != 0 || (has_days && matches!(zone, Zone::Region(_)));
    *key == timestamp() && !zone.is_utc() && varies
}

/// A distance in RANGE, in the type that DataFusion wants for the one sort key.
fn range_distance(distance: &Typed, keys: &[Typed]) -> Option<ScalarValue> {
    let [key] = keys else { return None };
    let widest = Fields::of(&distance.ty).map(|fields| fields.widest().data_type());
    let distance = match widest.filter(|_| distance.ty != DAY_INTERVAL) {
        Some(widest) => cast(distance.clone(), &widest, OnFault::Fail).ok()?,
        None => distance.clone(),
    };
    let (months, days, micros) = match distance.constant().filter(|value| !value.is_null())? {
        number if is_number(&key.ty) && is_number(&distance.ty) => {
            return number
                .cast_to(&key.ty)
                .ok()
                .filter(|number| ScalarValue::new_zero(&key.ty).is_ok_and(|zero| *number >= zero));
        }
        ScalarValue::Int32(Some(days)) if key.ty == DataType::Date32 => (0, days, 0),
        ScalarValue::IntervalYearMonth(Some(months)) => (months, 0, 0),
        ScalarValue::IntervalDayTime(Some(interval)) => (0, interval.days, 0),
        ScalarValue::DurationMicrosecond(Some(micros)) if key.ty != DataType::Date32 => {
            (0, 0, micros)
        }
        _ => return None,
    };
    let interval = IntervalMonthDayNano::new(months, days, micros.checked_mul(1000)?);
    let suits = is_datetime(&key.ty) && months >= 0 && days >= 0 && micros >= 0;
    suits.then_some(ScalarValue::IntervalMonthDayNano(Some(interval)))
}

/// A window of the WINDOW clause. It can build on those before it, so there is no cycle.
fn named_window(
    name: &ast::Ident,
    windows: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let position = windows.iter().position(|window| same_name(&window.0.value, &name.value));
    match position.and_then(|position| windows.split_at_checked(position)) {
        Some((earlier, [window, ..])) => match &window.1 {
            NamedWindowExpr::NamedWindow(other) => named_window(other, earlier),
            NamedWindowExpr::WindowSpec(spec) => inherit(spec, earlier),
        },
        _ => Err(PlanError::new(format!("No window \"{}\".", name.value))
            .suggest(&name.value, windows.iter().map(|window| window.0.value.as_str()))
            .at(name.span)),
    }
}

/// Completes a window such as `(w ORDER BY x)` from the one it names.
fn inherit(
    spec: &ast::WindowSpec,
    windows: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
    let mut base = named_window(name, windows)?;
    let overrides = !spec.partition_by.is_empty()
        || (!spec.order_by.is_empty() && !base.order_by.is_empty())
        || (spec.window_frame.is_some() && base.window_frame.is_some());
    refuse([(overrides, "Overriding a part of a named window")])?;
    base.order_by.extend(spec.order_by.iter().cloned());
    base.window_frame = base.window_frame.or_else(|| spec.window_frame.clone());
    Ok(base)
}
