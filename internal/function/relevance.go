package function

func init() { register("Relevance", relevanceFunctions) }

// The cluster evaluates these, so the entries only document them.
var relevanceFunctions = []Function{
	{
		Name: "match", Usage: "match(field, text[, option=value...])",
		Doc: "True if the field has any word of the text, or all of them with `operator='and'`.",
	},
	{
		Name: "match_phrase", Aliases: []string{"matchphrase"}, Usage: "match_phrase(field, text[, option=value...])",
		Doc: "True if the field has the words of the text in order, at most `slop` positions apart.",
	},
	{
		Name: "match_phrase_prefix", Usage: "match_phrase_prefix(field, text[, option=value...])",
		Doc: "`match_phrase` whose last word may be the start of a longer one.",
	},
	{
		Name: "match_bool_prefix", Usage: "match_bool_prefix(field, text[, option=value...])",
		Doc: "`match` whose last word may be the start of a longer one.",
	},
	{
		Name: "multi_match", Usage: "multi_match([[field[^boost], ...],] text[, option=value...])",
		Doc: "`match` over a list of fields or patterns, or over the index's default fields.",
	},
	{
		Name: "simple_query_string", Usage: "simple_query_string([[field[^boost], ...],] query[, option=value...])",
		Doc: "True if the document matches a query in the cluster's forgiving syntax, with `+`, `|`, `-` and quotes.",
	},
	{
		Name: "query_string", Usage: "query_string([[field[^boost], ...],] query[, option=value...])",
		Doc: "True if the document matches a query in Lucene's syntax.",
	},
}
