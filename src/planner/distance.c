/*
 * distance.c
 *	  Recognising an index's distance in expressions.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "planner/distance.h"
#include "utils/fmgroids.h"

/* Return the function that an operator or a call runs, and its arguments. */
static Oid
called_function(Node *node, List **arguments)
{
	if (IsA(node, OpExpr))
	{
		set_opfuncid((OpExpr *) node);
		*arguments = ((OpExpr *) node)->args;
		return ((OpExpr *) node)->opfuncid;
	}
	if (IsA(node, FuncExpr))
	{
		*arguments = ((FuncExpr *) node)->args;
		return ((FuncExpr *) node)->funcid;
	}
	*arguments = NIL;
	return InvalidOid;
}

bool
ann_match_distance_call(Node *node, AnnDistanceFunctions functions, AnnDistanceCall *call)
{
	List *arguments;
	Oid function = called_function(node, &arguments);

	if (!OidIsValid(function) || (function != functions.distance && function != functions.negated))
		return false;
	*call =
		(AnnDistanceCall){{linitial(arguments), lsecond(arguments)}, function == functions.negated};
	return true;
}

static bool
depends_on_row(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, CoerceToDomainValue) ||
		IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, WindowFunc))
		return true;
	return expression_tree_walker(node, depends_on_row, context);
}

/* Whether the expression has one value throughout a scan. */
bool
ann_is_row_independent(Node *node)
{
	return !depends_on_row(node, NULL) && !contain_volatile_functions(node) &&
		   !expression_returns_set(node);
}

/*
 * The sign of a constant that is finite, or else 0.  Adding 0 and multiplying by 1
 * are how users keep the planner from an index, so such a constant has no sign.
 */
static int
constant_sign(const Node *node, double neutral)
{
	double value;

	if (!IsA(node, Const) || ((const Const *) node)->constisnull)
		return 0;
	value = DatumGetFloat8(((const Const *) node)->constvalue);
	return isfinite(value) && value != neutral ? (value > 0) - (value < 0) : 0;
}

static int
factor_sign(const Node *node)
{
	return constant_sign(node, 1);
}

static bool
is_offset(Node *node)
{
	if (IsA(node, Const))
		return constant_sign(node, 0) != 0;
	return ann_is_row_independent(node) && !contain_subplans(node);
}

/*
 * Look through float8 arithmetic that keeps or reverses the order of its operand,
 * as in 1 - x or x * -1, and leaves NULL and NaN as they are.  Flips *reversed
 * for each reversal.
 */
Node *
ann_strip_monotonic(Node *node, bool *reversed)
{
	for (;;)
	{
		List *arguments;
		Oid function = called_function(node, &arguments);
		Node *left;
		Node *right;

		if (arguments == NIL)
			return node;
		left = linitial(arguments);
		right = llast(arguments);

		if (function == F_FLOAT8UM)
		{
			*reversed = !*reversed;
			node = left;
		}
		else if ((function == F_FLOAT8PL || function == F_FLOAT8MI) && is_offset(right))
			node = left;
		else if ((function == F_FLOAT8PL || function == F_FLOAT8MI) && is_offset(left))
		{
			*reversed ^= function == F_FLOAT8MI;
			node = right;
		}
		else if ((function == F_FLOAT8MUL || function == F_FLOAT8DIV) && factor_sign(right) != 0)
		{
			*reversed ^= factor_sign(right) < 0;
			node = left;
		}
		else if (function == F_FLOAT8MUL && factor_sign(left) != 0)
		{
			*reversed ^= factor_sign(left) < 0;
			node = right;
		}
		else
			return node;
	}
}

/*
 * Whether the qual depends only on the distance, which is a node with the given
 * tag, and once false stays false as the distance grows.
 */
bool
ann_is_upper_bound(Node *qual, NodeTag distance_tag)
{
	List *arguments;
	Oid function = called_function(qual, &arguments);
	bool less = function == F_FLOAT8LT || function == F_FLOAT8LE || function == F_FLOAT84LT ||
				function == F_FLOAT84LE || function == F_FLOAT48LT || function == F_FLOAT48LE;
	bool greater = function == F_FLOAT8GT || function == F_FLOAT8GE || function == F_FLOAT84GT ||
				   function == F_FLOAT84GE || function == F_FLOAT48GT || function == F_FLOAT48GE;

	for (int side = 0; side < 2 && (less || greater); side++)
	{
		Node *bound = list_nth(arguments, 1 - side);
		bool reversed = side == 1;

		if (nodeTag(ann_strip_monotonic(list_nth(arguments, side), &reversed)) == distance_tag &&
			ann_is_row_independent(bound) && !contain_subplans(bound))
			return less != reversed;
	}
	return false;
}
