/*
 * distance.h
 *	  Recognising an index's distance in expressions.
 */
#ifndef ANN_DISTANCE_H
#define ANN_DISTANCE_H

#include "nodes/primnodes.h"

/* The functions that give an index's distance and its negation; the second may be invalid. */
typedef struct AnnDistanceFunctions
{
	Oid distance;
	Oid negated;
} AnnDistanceFunctions;

/* A call of one of them, by operator or by name. */
typedef struct AnnDistanceCall
{
	Node *arguments[2];
	bool negated;
} AnnDistanceCall;

extern bool ann_match_distance_call(Node *node, AnnDistanceFunctions functions,
									AnnDistanceCall *call);
extern Node *ann_strip_monotonic(Node *node, bool *reversed);
extern bool ann_is_row_independent(Node *node);
extern bool ann_is_upper_bound(Node *qual, NodeTag distance_tag);

#endif /* ANN_DISTANCE_H */
