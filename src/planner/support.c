/*
 * support.c
 *	  The planner support function of the distances.
 *
 * The planner does not know that a vector is long, or that fetching one from TOAST
 * is most of an exact search.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "compat.h"
#include "index/input.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "parser/parsetree.h"
#include "planner/cost.h"
#include "utils/lsyscache.h"

/* Nanoseconds. */
#define BYTE_TIME 0.05
#define DETOAST_TIME 5000.0

/* Bytes in a sparsevec, or in a vector of undeclared size. */
#define USUAL_SIZE 1024

/* The bytes in a value of the expression, or 0 if its type does not say. */
static int32
declared_size(const Node *node)
{
	int32 typmod = exprTypmod(node);
	const AnnInputMethods *input = typmod > 0 ? ann_type_input(exprType(node)) : NULL;

	return input != NULL ? (int32) ((int64) typmod * input->element_bits / BITS_PER_BYTE) : 0;
}

/* Whether values of the column are likely to be out of line. */
static bool
is_toasted(PlannerInfo *root, const Var *column)
{
	RangeTblEntry *table;
	int32 size = declared_size((const Node *) column);
	int32 width = 0;

	if (size > 0 && size < TOAST_TUPLE_THRESHOLD / 2)
		return false;
	if (root == NULL || column->varlevelsup != 0 || IS_SPECIAL_VARNO(column->varno) ||
		column->varno > list_length(root->parse->rtable))
		return false;

	table = rt_fetch(column->varno, root->parse->rtable);
	if (table->rtekind == RTE_RELATION && column->varattno > 0)
		width = get_attavgwidth(table->relid, column->varattno);

	/* ANALYZE measures the pointer, not the value. */
	if (width > 0)
		return width == TOAST_POINTER_SIZE || width < size / 4;
	return size > TOAST_TUPLE_THRESHOLD;
}

static bool
reads_toast(Node *node, PlannerInfo *root)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return is_toasted(root, (Var *) node);
	return expression_tree_walker(node, reads_toast, root);
}

PG_FUNCTION_INFO_V1(ann_distance_support);

Datum
ann_distance_support(PG_FUNCTION_ARGS)
{
	SupportRequestCost *request = (SupportRequestCost *) PG_GETARG_POINTER(0);
	double time = ANN_OPERATOR_TIME;
	int32 size = 0;
	ListCell *cell;

	if (!IsA(request, SupportRequestCost) || request->node == NULL ||
		!(is_opclause(request->node) || is_funcclause(request->node)))
		PG_RETURN_POINTER(NULL);

	foreach(cell, is_opclause(request->node) ? ((OpExpr *) request->node)->args
											 : ((FuncExpr *) request->node)->args)
	{
		size = Max(size, declared_size(lfirst(cell)));
		if (reads_toast(lfirst(cell), request->root))
			time += DETOAST_TIME;
	}
	request->startup = 0;
	request->per_tuple = ann_time_cost(time + (size > 0 ? size : USUAL_SIZE) * BYTE_TIME);
	PG_RETURN_POINTER(request);
}
