"""The habits that many APIs share, as data. Each is a proposal: the capture may overrule it.

Names are squashed (see `words.squash`) unless a set says otherwise.
"""

from __future__ import annotations


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Identity and naming of entities. The tuples are in order of preference.
ID_NAMES = ("id", "objectid", "uuid", "uid", "guid", "pk", "sid", "oid", "documentid")
NATURAL_KEYS = ("key", "name", "slug", "code", "identifier", "username", "login", "number", "path", "email", "title")
LABELS = ("name", "title", "subject", "label", "username", "login", "slug", "identifier", "key", "code", "email")
USUALLY_UNIQUE = _set("slug username login email emailaddress identifier")
TYPE_MEMBERS = _set("type kind typename objecttype classname object resourcetype index")
SELF_LINKS = (
    ("_links", "self", "href"),
    ("links", "self"),
    ("@id",),
    ("url",),
    ("resource_uri",),
    ("self",),
    ("href",),
)
PEOPLE = _set("user owner author assignee assignedto creator createdby updatedby reporter member account person")

# Members that only wrap others. These are spelled as in the message.
FIELD_GROUPS = _set("attributes relationships _source doc fields _embedded")
ENTITY_WRAPPERS = FIELD_GROUPS | _set("data info node metadata spec result item record entity resource properties")
NEVER_GROUPS = _set("links _links meta _meta")
CARRIERS = ("data", "items", "nodes", "edges", "results")
SIDE_LOADS = "included"
LIST_MEMBERS = _set(
    "data items results result records rows docs nodes edges hits list entries collection content value values "
    "objects elements resources member hydramember documents"
)

# Verbs in paths and operation names, as single words.
READ_VERBS = _set(
    "get list search find query filter count fetch read show lookup retrieve browse stats aggregate select "
    "describe scroll paginate view all exists"
)
SIGN_IN = _set("login logout signin signout refresh authenticate")
CREATE_VERBS = _set("create add new insert register send post make")
UPDATE_VERBS = _set("update edit set patch modify rename change move write")
DELETE_VERBS = _set("delete remove destroy del drop purge erase trash")
DETACH_VERBS = DELETE_VERBS | _set("unassign detach unlink unset disconnect")
ATTACH_VERBS = _set("add assign attach link append connect")
VERBS = READ_VERBS | CREATE_VERBS | UPDATE_VERBS | DETACH_VERBS | ATTACH_VERBS
WILDCARD_SEGMENTS = _set("~ - * _all @me me self current")

# Clocks, as single words of a field's name.
CREATED = _set("created creation create inserted added joined")
UPDATED = _set("updated modified update changed edited modification activity")

# What a list parameter does.
ROLES = {
    "limit": _set(
        "limit perpage pagesize size take first top maxresults maxsize itemsperpage pagelimit hitsperpage rows "
        "pagelength maxitems max per paginationlimit paginationpagesize numresults pagelen maxrecords maxcount "
        "resultsperpage perpagecount limitpagelength recordsperpage"
    ),
    "offset": _set("offset start skip startindex pageoffset startat paginationstart firstresult limitstart"),
    "page": _set("page pagenumber pageindex pageno pagenum currentpage paginationpage"),
    "end": _set("end"),
    "last": _set("last"),
    "cursor": _set(
        "cursor after token pagetoken nexttoken nextpagetoken startingafter continue continuationtoken marker "
        "pageafter bookmark skiptoken startcursor pagecursor nextcursor next afterid lastid"
    ),
    "sort": _set("sort sortby sortkey order orderby ordering sortfield sortcolumn ordercolumn sorts orderings"),
    "direction": _set(
        "dir direction sortdir sortorder sortdirection orderdirection orderdir descending reverse desc "
        "sortdesc sortreverse orderdesc sortdescending asc ascending sortasc"
    ),
    "search": _set(
        "q query search searchterm term keyword keywords s text searchtext fulltext filter where filters "
        "queryfilter searchquery searchstring"
    ),
    "fields": _set("fields select keys only projection attributes attributestoretrieve columns includefields"),
    "expand": _set("include expand embed populate with includes relations join embedded"),
    "detail": _set("depth verbose format view full detail details includedocs context brief briefrepresentation"),
    "logic": _set("filteroperator operator match"),
}
FILTER_NOISE = _set(
    "filter filters where options query input params args criteria condition selector by attributes attribute q bool"
)

OPERATORS = {
    "eq": _set("eq equals equal exact is equalto term"),
    "ieq": _set("iexact ie eqi"),
    "ne": _set("ne neq not notequal notequals noteq n isnot exclude notequalto"),
    "gt": _set("gt greaterthan after newerthan strictlyafter isgreaterthan"),
    "ge": _set("gte ge min from since greaterthanequal greaterthanorequal greaterthanorequalto gteq"),
    "lt": _set("lt lessthan before olderthan strictlybefore islessthan"),
    "le": _set("lte le max to until lessthanequal lessthanorequal lessthanorequalto lteq"),
    "in": _set("in terms any inq anyof oneof containsany hassome overlap ov"),
    "nin": _set("nin notin notany out"),
    "all": _set("all hasevery containsall cs"),
    "contains": _set("contains icontains ic like ilike pattern containsi cont co ct search match includes substring"),
    "lacks": _set("notcontains ncontains nic notlike nilike nlike doesnotcontain notcontainsi"),
    "starts": _set("startswith startswithi istartswith isw sw prefix beginswith"),
    "ends": _set("endswith endswithi iendswith iew ew suffix"),
    "regex": _set("regex regexp re iregex ire matches"),
    "null": _set("isnull null empty isempty"),
    "exists": _set("exists notnull nnull has nempty isnotnull"),
    "between": _set("between range"),
    "year": _set("year"),
    "month": _set("month"),
}
OPERATOR_OF = {name: operator for operator, names in OPERATORS.items() for name in names}
SYMBOLS = {
    "=": "eq",
    "==": "eq",
    "!=": "ne",
    "<>": "ne",
    ">": "gt",
    ">=": "ge",
    "<": "lt",
    "<=": "le",
    "~": "contains",
    "!~": "lacks",
    "?=": "eq",
    "?~": "contains",
    "!": "ne",
    "^": "starts",
}
EVERYTHING = _set("all * any")
PAGE_SIZES = (10, 15, 20, 25, 30, 40, 50, 100, 200, 250, 500, 1000)
