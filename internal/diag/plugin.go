package diag

// NeedsPlugin marks a query that only the upstream's own PPL plugin can answer.
const NeedsPlugin Code = "NEEDS_PLUGIN"
