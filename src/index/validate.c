/*
 * validate.c
 *	  Checking an operator class.
 */
#include "postgres.h"

#include "access/amvalidate.h"
#include "access/htup_details.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_amproc.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "filter/keys.h"
#include "index/am.h"
#include "index/input.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

static bool
complain(Form_pg_opclass class, const char *problem, const char *member)
{
	ereport(INFO,
			(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			 errmsg("operator class \"%s\" has %s: %s", NameStr(class->opcname), problem, member)));
	return false;
}

static bool
orders_by(Form_pg_amop member, Oid distance)
{
	return member->amoppurpose == AMOP_ORDER && member->amopstrategy == ANN_DISTANCE_STRATEGY &&
		   get_opcode(member->amopopr) == distance &&
		   opfamily_can_sort_type(member->amopsortfamily, FLOAT8OID);
}

static bool
searches(Form_pg_amop member, AnnKeyKind kind)
{
	bool is_set_operator = member->amopstrategy >= ANN_OVERLAP_STRATEGY;

	if (member->amoppurpose != AMOP_SEARCH || is_set_operator != (kind == ANN_KEY_LABELS) ||
		!check_amop_signature(member->amopopr, BOOLOID, member->amoplefttype,
							  member->amoprighttype))
		return false;
	return is_set_operator || ann_key_type(member->amoprighttype).kind == kind;
}

static bool
validate_functions(Form_pg_opclass class)
{
	CatCList *list = SearchSysCacheList1(AMPROCNUM, ObjectIdGetDatum(class->opcfamily));
	bool valid = true;

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_amproc member = (Form_pg_amproc) GETSTRUCT(&list->members[i]->tuple);

		if (!check_amproc_signature(member->amproc, FLOAT8OID, true, 2, 2, class->opcintype,
									class->opcintype))
			valid = complain(class, "a function with the wrong signature",
							 format_procedure(member->amproc));
	}
	ReleaseCatCacheList(list);
	return valid;
}

/* A class is for a vector, and has a distance, or else is for a key column. */
static bool
validate_operators(Form_pg_opclass class)
{
	CatCList *list = SearchSysCacheList1(AMOPSTRATEGY, ObjectIdGetDatum(class->opcfamily));
	AnnKeyKind kind = ann_key_type(class->opcintype).kind;
	Oid distance =
		get_opfamily_proc(class->opcfamily, class->opcintype, class->opcintype, ANN_DISTANCE_PROC);
	bool valid = true;

	if (kind == ANN_KEY_NONE && ann_function_distance(distance).input == NULL)
		valid = complain(class, "no known distance for its type", format_type_be(class->opcintype));
	if (list->n_members == 0)
		valid = complain(class, "no operator for its type", format_type_be(class->opcintype));

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_amop member = (Form_pg_amop) GETSTRUCT(&list->members[i]->tuple);

		if (kind == ANN_KEY_NONE ? !orders_by(member, distance) : !searches(member, kind))
			valid = complain(class, "an operator that it cannot serve",
							 format_operator(member->amopopr));
	}
	ReleaseCatCacheList(list);
	return valid;
}

bool
ann_validate(Oid opclass)
{
	HeapTuple tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(opclass));
	bool valid;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator class %u", opclass);
	valid = validate_functions((Form_pg_opclass) GETSTRUCT(tuple));
	valid &= validate_operators((Form_pg_opclass) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	return valid;
}
