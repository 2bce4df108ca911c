/*
 * open.c
 *	  Opening an index that a user has named.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "index/am.h"
#include "index/open.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

bool
ann_is_our_method(Oid method)
{
	return GetIndexAmRoutineByAmId(method, false)->ambulkdelete == ann_bulk_delete;
}

bool
ann_is_readable(Relation rel)
{
	return !RELATION_IS_OTHER_TEMP(rel) && (RelationIsPermanent(rel) || !RecoveryInProgress());
}

void
ann_require_any(Oid table, AclMode modes)
{
	AclResult rights = pg_class_aclcheck(table, GetUserId(), modes);

	if (rights != ACLCHECK_OK)
		aclcheck_error(rights, get_relkind_objtype(get_rel_relkind(table)), get_rel_name(table));
}

void
ann_require_select(Oid table)
{
	ann_require_any(table, ACL_SELECT);
}

Relation
ann_open_named_index(Oid oid, LOCKMODE lock, AnnRightsCheck check_rights)
{
	Oid table = IndexGetRelation(oid, true);
	Relation index;

	if (!OidIsValid(table))
	{
		char *name = DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(oid)));

		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("%s is not an index", name)));
	}

	/* Rights come before locks, so that a stranger cannot hold up the table's writers. */
	check_rights(table);
	LockRelationOid(table, lock);
	index = index_open(oid, lock);

	/* The table was looked up before either was locked. */
	if (index->rd_index->indrelid != table)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("could not open the table of index \"%s\"",
							   RelationGetRelationName(index))));
	if (!ann_is_our_method(index->rd_rel->relam))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("\"%s\" is not an annpg index", RelationGetRelationName(index))));
	if (!index->rd_index->indisvalid)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("index \"%s\" is not valid", RelationGetRelationName(index))));
	if (!ann_is_readable(index))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot read index \"%s\"", RelationGetRelationName(index)),
						RELATION_IS_OTHER_TEMP(index)
							? errdetail("It is a temporary index of another session.")
							: errdetail("It is unlogged, and recovery is in progress.")));
	return index;
}

void
ann_refuse_partitioned(Relation index)
{
	if (index->rd_rel->relkind == RELKIND_PARTITIONED_INDEX)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("index \"%s\" is partitioned", RelationGetRelationName(index)),
						errhint("Name each of the leaves that pg_partition_tree() lists.")));
}

bool
ann_may_count_rows(Oid table)
{
	Oid user = GetUserId();

	if (has_privs_of_role(user, ROLE_PG_STAT_SCAN_TABLES))
		return true;
	return pg_class_aclcheck(table, user, ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

/*
 * An index's expressions are its owner's code.  They must not run with the rights of
 * an administrator who only inspects the index, nor find names where the caller chose.
 * The caller restores the user, and closes a level of settings that it has opened.
 */
void
ann_become_owner(Relation index, int security)
{
	SetUserIdAndSecContext(index->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
}
