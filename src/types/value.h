/*
 * value.h
 *	  Checking and converting values; shared by the files of this folder.
 *
 * Most halfvec functions are the vector function between ann_halfvec_widen()
 * and ann_halfvec_narrow().  A float has more than twice the precision of a
 * half, so rounding a sum or product to one and then the other loses nothing.
 */
#ifndef ANN_VALUE_H
#define ANN_VALUE_H

#include "nodes/nodes.h"
#include "utils/array.h"

#include "types/parse.h"
#include "types/vector.h"

/* vector and halfvec differ only in their elements, so AnnVector reads either header. */
#define ANN_DENSE_HEADER offsetof(AnnVector, x)

/* value.c */
extern void *ann_dense_new(int dim, Size element_size);
extern AnnVector *ann_vector_from_floats(const float *x, int dim);
extern AnnHalfvec *ann_halfvec_narrow(const float *x, int dim);
extern AnnVector *ann_halfvec_widen(Datum halfvec);
extern AnnSparsevec *ann_sparsevec_from_floats(const float *x, int dim);
extern ArrayType *ann_array_new(Oid element_type, Size element_size, int n);
extern void ann_check_dims(const AnnTypeLimits *type, int dim, int32 typmod);
extern void ann_check_elements(const AnnTypeLimits *type, const float *x, int n);

/* problem.c; returns only if "escontext" asks for soft errors */
extern void ann_report_problem(const AnnInput *input, Node *escontext);

#endif /* ANN_VALUE_H */
