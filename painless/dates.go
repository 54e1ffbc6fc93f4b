package painless

func init() {
	for name, part := range map[string]string{
		"year": "t.getYear()", "quarter": "(t.getMonthValue() + 2) / 3", "month": "t.getMonthValue()",
		"day": "t.getDayOfMonth()", "dayofyear": "t.getDayOfYear()",
		"dayofweek": "t.getDayOfWeek().getValue() % 7 + 1", "weekday": "t.getDayOfWeek().getValue() - 1",
		"hour": "t.getHour()", "minute": "t.getMinute()", "minute_of_day": "t.getHour() * 60 + t.getMinute()",
		"second": "t.getSecond()", "microsecond": "t.getNano() / 1000",
	} {
		Register(name, inUTC("(long) ("+part+")"))
	}
	Register("dayname", inUTC("t.getDayOfWeek().getDisplayName(TextStyle.FULL, Locale.ENGLISH)"))
	Register("monthname", inUTC("t.getMonth().getDisplayName(TextStyle.FULL, Locale.ENGLISH)"))
	Register("date", returning("a.truncatedTo(ChronoUnit.DAYS)", Time))
}

// inUTC is a form whose result is an expression of the ZonedDateTime t.
func inUTC(result string) Form {
	return Form{Takes: []Kind{Time}, Body: "ZonedDateTime t = ZonedDateTime.ofInstant(a, ZoneOffset.UTC); return " + result + ";"}
}
