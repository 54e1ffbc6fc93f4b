package grok

// patterns has the customary names. None uses look-around, so that all run in linear time.
var patterns = map[string]string{
	"WORD": `\b\w+\b`, "NOTSPACE": `\S+`, "SPACE": `\s*`, "DATA": `.*?`, "GREEDYDATA": `.*`,
	"QUOTEDSTRING": `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\x60(?:[^\x60\\]|\\.)*\x60`, "QS": `%{QUOTEDSTRING}`,
	"USERNAME": `[\w.-]+`, "USER": `%{USERNAME}`,
	"EMAILADDRESS": `[\w.+=-]+@%{HOSTNAME}`,
	"UUID":         `\p{XDigit}{8}(?:-\p{XDigit}{4}){3}-\p{XDigit}{12}`,
	"LOGLEVEL":     `(?i:trace|debug|info|notice|warn(?:ing)?|err(?:or)?|crit(?:ical)?|alert|fatal|severe|emerg(?:ency)?)`,

	"EMAILLOCALPART": `[\w.+=-]+`, "URN": `urn:\p{Alnum}[\p{Alnum}-]{0,31}:(?:%\p{XDigit}{2}|[\w()+,.:=@;$!*'/?#-])+`,
	"URIQUERY": `[\w$.+!*'|(){},~@#%&/=:;?\[\]<>-]*`,

	"JAVACLASS": `(?:[A-Za-z_$][\w$]*\.)*[A-Za-z_$][\w$]*`, "JAVAFILE": `[\w$. -]+`, "JAVAMETHOD": `<(?:cl)?init>|[A-Za-z_$][\w$]*`,
	"JAVASTACKTRACEPART": `\s*at %{JAVACLASS:class}\.%{JAVAMETHOD:method}\(%{JAVAFILE:file}(?::%{NUMBER:line})?\)`,
	"JAVATHREAD":         `[A-Z]{2}-Processor\d+`, "JAVALOGMESSAGE": `.*`,
	"CATALINA_DATESTAMP": `%{MONTH} %{MONTHDAY}, %{YEAR} %{HOUR}:?%{MINUTE}:?%{SECOND} [AP]M`,
	"TOMCAT_DATESTAMP":   `%{YEAR}-%{MONTHNUM}-%{MONTHDAY} %{HOUR}:?%{MINUTE}:?%{SECOND} %{ISO8601_TIMEZONE}`,

	"HTTPDUSER": `%{EMAILADDRESS}|%{USER}`, "HTTPDERROR_DATE": `%{DAY} %{MONTH} %{MONTHDAY} %{TIME} %{YEAR}`,
	"HTTPD_COMMONLOG": `%{COMMONAPACHELOG}`, "HTTPD_COMBINEDLOG": `%{COMBINEDAPACHELOG}`,
	"SYSLOG5424PRINTASCII": `[!-~]+`, "SYSLOG5424PRI": `<%{NONNEGINT:syslog5424_pri}>`, "SYSLOG5424SD": `(?:\[.*?\])+`,
	"SYSLOGLINE":     `%{SYSLOGBASE} %{GREEDYDATA:message}`,
	"CISCOTIMESTAMP": `%{MONTH} +%{MONTHDAY}(?: %{YEAR})? %{TIME}`,

	"INT": `[-+]?\d+`, "POSINT": `\b[1-9]\d*\b`, "NONNEGINT": `\b\d+\b`,
	"BASE10NUM": `[-+]?(?:\d*\.\d+|\d+)`, "NUMBER": `%{BASE10NUM}`,
	"BASE16NUM":   `[-+]?(?:0x)?\p{XDigit}+`,
	"BASE16FLOAT": `[-+]?(?:0x)?(?:\p{XDigit}*\.\p{XDigit}+|\p{XDigit}+)\b`,

	"COMMONMAC": `\p{XDigit}{2}(?::\p{XDigit}{2}){5}`, "WINDOWSMAC": `\p{XDigit}{2}(?:-\p{XDigit}{2}){5}`,
	"CISCOMAC": `\p{XDigit}{4}(?:\.\p{XDigit}{4}){2}`, "MAC": `%{COMMONMAC}|%{WINDOWSMAC}|%{CISCOMAC}`,
	"OCTET": `25[0-5]|2[0-4]\d|[01]?\d?\d`, "IPV4": `\b%{OCTET}(?:\.%{OCTET}){3}\b`,
	"HEXTET": `\p{XDigit}{1,4}`,
	"IPV6": `(?:(?:%{HEXTET}:){6}(?:%{IPV4}|%{HEXTET}:%{HEXTET})` +
		`|(?:%{HEXTET}(?::%{HEXTET})*)?::(?:(?:%{HEXTET}:)*(?:%{IPV4}|%{HEXTET}))?)(?:%\w+)?`,
	"IP":       `%{IPV6}|%{IPV4}`,
	"HOSTNAME": `\b\p{Alnum}[\p{Alnum}-]*(?:\.\p{Alnum}[\p{Alnum}-]*)*\.?`, "HOST": `%{HOSTNAME}`,
	"IPORHOST": `%{IPV6}|%{HOSTNAME}`, "HOSTPORT": `%{IPORHOST}:%{POSINT:PORT}`,

	"UNIXPATH": `(?:/(?:[\w%!$@:.,~+-]|\\.)*)+`, "WINPATH": `(?:\p{Alpha}+:|\\)(?:\\[^\\?*]*)+`, "PATH": `%{UNIXPATH}|%{WINPATH}`,
	"TTY":      `/dev/(?:pts|tty)\w*/?\d+`,
	"URIPROTO": `\p{Alpha}[\p{Alnum}+.-]*`, "URIHOST": `%{IPORHOST}(?::%{POSINT:port})?`,
	"URIPATH": `(?:/[\w$.+!*'(){},~:;=@#%-]*)+`, "URIPARAM": `\?[\w$.+!*'|(){},~@#%&/=:;?\[\]-]*`,
	"URIPATHPARAM": `%{URIPATH}%{URIPARAM}?`,
	"URI":          `%{URIPROTO}://(?:%{USER}(?::[^@]*)?@)?%{URIHOST}?%{URIPATHPARAM}?`,

	"YEAR": `\d{4}|\d{2}`, "MONTHNUM": `1[0-2]|0?[1-9]`, "MONTHNUM2": `1[0-2]|0[1-9]`, "MONTHDAY": `3[01]|[12]\d|0?[1-9]`,
	"MONTH": `\b(?:January|February|March|April|May|June|July|August|September|October|November|December` +
		`|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b`,
	"DAY":  `(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun`,
	"HOUR": `2[0-3]|[01]?\d`, "MINUTE": `[0-5]\d`, "SECOND": `(?:60|[0-5]?\d)(?:[.,:]\d+)?`,
	"TIME": `%{HOUR}:%{MINUTE}:%{SECOND}`, "TZ": `UTC|GMT|[ECMP][SD]T`,
	"DATE_US": `%{MONTHNUM}[-/]%{MONTHDAY}[-/]%{YEAR}`, "DATE_EU": `%{MONTHDAY}[-/.]%{MONTHNUM}[-/.]%{YEAR}`,
	"DATE": `%{DATE_US}|%{DATE_EU}`, "DATESTAMP": `%{DATE}[ -]%{TIME}`,
	"ISO8601_TIMEZONE": `Z|[-+]%{HOUR}:?%{MINUTE}`, "ISO8601_SECOND": `%{SECOND}`,
	"TIMESTAMP_ISO8601":  `%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[ T]%{HOUR}:?%{MINUTE}(?::?%{SECOND})?%{ISO8601_TIMEZONE}?`,
	"DATESTAMP_RFC822":   `%{DAY} %{MONTH} %{MONTHDAY} %{YEAR} %{TIME} %{TZ}`,
	"DATESTAMP_RFC2822":  `%{DAY}, %{MONTHDAY} %{MONTH} %{YEAR} %{TIME} %{ISO8601_TIMEZONE}`,
	"DATESTAMP_OTHER":    `%{DAY} %{MONTH} %{MONTHDAY} %{TIME} %{TZ} %{YEAR}`,
	"DATESTAMP_EVENTLOG": `%{YEAR}%{MONTHNUM2}%{MONTHDAY}%{HOUR}%{MINUTE}%{SECOND}`,
	"HTTPDATE":           `%{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} %{INT}`,

	"SYSLOGTIMESTAMP": `%{MONTH} +%{MONTHDAY} %{TIME}`, "SYSLOGHOST": `%{IPORHOST}`,
	"PROG": `[\w./%-]+`, "SYSLOGPROG": `%{PROG:program}(?:\[%{POSINT:pid}\])?`,
	"SYSLOGFACILITY": `<%{NONNEGINT:facility}.%{NONNEGINT:priority}>`,
	"SYSLOGBASE":     `%{SYSLOGTIMESTAMP:timestamp} (?:%{SYSLOGFACILITY} )?%{SYSLOGHOST:logsource} %{SYSLOGPROG}:`,
	"MESSAGESLOG":    `%{SYSLOGBASE} %{DATA}`,

	// The fields of the Common Log Format, under the names that saved queries use.
	"HTTPREQUEST": `%{WORD:verb} %{NOTSPACE:request}(?: HTTP/%{NUMBER:httpversion})?|%{DATA:rawrequest}`,
	"COMMONAPACHELOG": `%{IPORHOST:clientip} %{USER:ident} %{USER:auth} \[%{HTTPDATE:timestamp}\]` +
		` "%{HTTPREQUEST}" %{NUMBER:response} (?:-|%{NUMBER:bytes})`,
	"COMMONAPACHELOG_DATATYPED": `%{COMMONAPACHELOG}`,
	"COMBINEDAPACHELOG":         `%{COMMONAPACHELOG} %{QS:referrer} %{QS:agent}`,
}
