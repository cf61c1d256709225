"""The values and forms that random expressions are made of. `{kind}` is a hole for another one."""


def each(text: str) -> list[str]:
    """The items between semicolons and line ends."""
    return [item.strip() for line in text.strip().splitlines() for item in line.split(";")]


VALUES = {
    "count": each("0; 1; -1; 2; 3; 7; 12; 24; -30; 60; 1Y; 400S; CAST(NULL AS INT)"),
    "integer": each("""
        0; 1; -1; 7; 100; 127Y; -128Y; 32767S; -32768S; 2147483647; -2147483648; 3L; 16777217
        9223372036854775807L; -9223372036854775808L; CAST(100 AS INT); CAST(NULL AS BIGINT)
    """),
    "number": each("""
        0.0; 1.5; -2.5; 0.005; 123.456; 99999.99; 12345678901234567890.5; 0.0000000001
        99999999999999999999999999999999999999BD; CAST(1.25 AS DECIMAL(38, 18))
        0D; -0.0D; 0.1D; -2.5D; 1e10; 1e300; 1e-7; 1.5F; -0.25F; 3e9F
        double('NaN'); double('Infinity'); float('-Infinity'); CAST(NULL AS DECIMAL(5, 2))
    """),
    "digits": each("""
        '1'; ' 12 '; '-1.5'; '1e2'; '2.'; '.5'; '+7'; '300'; '2147483648'; 'NaN'; ''; 'x'; '1d'
    """),
    "text": each("""
        ''; ' '; 'a'; 'Abc d'; 'été'; '日本語'; '😀x'; 'ß'; 'a,b,,c'; 'true'; 'N'; '10'; '1-2'
        '1 02:03:04.5'; CAST(NULL AS STRING)
    """),
    "moment": each("""
        '2024-02-29'; '2024-3-1 1:2:3'; '2024-03-10 02:30:00'; '2024-10-27T02:30:00.123456789'
        '2024-06-01 12:00:00Z'; '2024-06-01 12:00:00 PST'; '2024-06-01T12:00:00+05:30'; '2024'
        '2023-02-29'; '2024-01-31 x'; ''; ' 1969-12-31 23:59:59.5 '; '01/02/2024'; '20240229'
    """),
    "date": each("""
        DATE '1970-01-01'; DATE '1969-12-31'; DATE '2024-02-29'; DATE '2024-01-31'
        DATE '2024-03-10'; DATE '2024-03-31'; DATE '2024-11-03'; DATE '2021-01-03'
        DATE '0001-01-01'; DATE '9999-12-31'; DATE '1582-10-10'; CAST(NULL AS DATE)
    """),
    "time": each("""
        TIMESTAMP '2024-03-09 02:30:00'; TIMESTAMP '2024-03-10 02:30:00'
        TIMESTAMP '2024-03-30 02:30:00'; TIMESTAMP '2024-03-31 12:00:00.5'
        TIMESTAMP '2024-11-03 01:30:00'; TIMESTAMP '2024-11-03 09:30:00Z'
        TIMESTAMP '2024-10-27 01:30:00Z'; TIMESTAMP '1969-12-31 23:59:59.999999'
        TIMESTAMP '1800-06-01 10:20:30'; TIMESTAMP '9999-07-31 23:59:59'
        TIMESTAMP_NTZ '2024-03-10 02:30:00'; TIMESTAMP_NTZ '2024-03-31 02:30:00'
        TIMESTAMP_NTZ '2024-01-31 23:00:00.001'; CAST(NULL AS TIMESTAMP)
    """),
    "duration": each("""
        INTERVAL 1 DAY; INTERVAL -2 WEEKS; INTERVAL 24 HOURS; INTERVAL 90 MINUTES
        INTERVAL -0.5 SECONDS; INTERVAL '1 02:03:04.000005' DAY TO SECOND; INTERVAL 0 HOURS
        INTERVAL '-25:01' HOUR TO MINUTE; INTERVAL '1 day 1 hour'; INTERVAL 106751991 DAYS
    """),
    "months": each("""
        INTERVAL 1 MONTH; INTERVAL -13 MONTHS; INTERVAL 1 YEAR; INTERVAL '-1-2' YEAR TO MONTH
    """),
    "flag": each("true; false; CAST(NULL AS BOOLEAN)"),
    "array": each("""
        array(1, 2, 3); array(2, NULL); array('1', 'x', ''); array(1.5, -0.25); array(300L)
        CAST(NULL AS ARRAY<INT>)
    """),
}

# The kinds that now and then stand in for another, to be coerced.
LOOSE = {
    "integer": ["digits", "count"],
    "number": ["integer", "integer", "digits"],
    "text": ["number", "integer", "date", "time", "digits"],
    "date": ["moment", "time"],
    "time": ["moment", "date"],
}

WORDS = {
    "arithmetic": each("+; -; *; /; %"),
    "sign": each("+; -"),
    "comparison": each("=; <>; <; >=; <=>"),
    "cast": each("CAST; CAST; TRY_CAST"),
    "whole": each("TINYINT; SMALLINT; INT; BIGINT"),
    "fractional": each("FLOAT; DOUBLE; DECIMAL(5, 2); DECIMAL(38, 10); DECIMAL"),
    "instant": each("TIMESTAMP; TIMESTAMP_NTZ"),
    "days": each("DAY; HOUR; SECOND; DAY TO MINUTE; DAY TO SECOND; MINUTE TO SECOND"),
    "years": each("YEAR; MONTH; YEAR TO MONTH"),
    "places": each("0; 1; 2; -1; -2; 10"),
    "unit": each("YEAR; QUARTER; MONTH; WEEK; DAY; HOUR; MINUTE; SECOND"),
    "zone": each("'UTC'; 'PST'; 'Europe/Paris'; 'Asia/Kolkata'; '+01:30'; 'GMT-8'; 'EST'"),
    "field": each("year; month; day; dayofweek; dayofyear; weekofyear; quarter; hour; second"),
    "written": each("""
        'yyyy-MM-dd HH:mm:ss.SSS'; 'yy M d h:m a'; 'EEEE, MMMM d, y G'; 'D Q QQQ k K'
        'XXX Z x'; 'O ZZZZ XXXXX'; 'VV'; 'yyyyMMdd[ HH]'
    """),
    "read": each("""
        'yyyy-MM-dd'; 'yyyy-M-d H:m:s'; 'dd/MM/yyyy'; 'yyyyMMdd'; 'yyyy-MM-dd[ HH:mm:ss]'; 'yyyy'
        'yyyy-MM-dd HH:mm:ssX'; 'yyyy-MM-dd HH:mm:ss z'; 'yMMdd'; 'yyyyMd'
    """),
}

FORMS = {
    "integer": each("""
        ({integer} {sign} {integer}); ({integer} * {integer}); ({integer} % {integer})
        ({integer} DIV {integer}); (- {integer}); abs({integer}); pmod({integer}, {integer})
        try_add({integer}, {integer}); try_multiply({integer}, {integer})
        round({integer}, {places}); ceil({number}); floor({number}); ({integer} & {integer})
        {cast}({number} AS {whole}); {cast}({digits} AS {whole}); {cast}({any} AS {whole})
        {field}({time}); datediff({date}, {date}); timestampdiff({unit}, {time}, {time})
        unix_timestamp({time}); unix_timestamp({moment}, {read}); unix_micros({time})
        ({duration} DIV {duration}); length({text}); instr({text}, {text}); size({array})
        coalesce({integer}, {integer}); shiftleft({integer}, {count}); (~ {integer}); hash({any})
        xxhash64({text}, {number}); ascii({text}); locate({text}, {text}, {count})
        levenshtein({text}, {text}); array_position({array}, {count}); unix_date({date})
        CASE {number} WHEN {integer} THEN {integer} ELSE {count} END
    """),
    "number": each("""
        ({number} {arithmetic} {number}); ({number} {arithmetic} {number}); (- {number})
        ({number} {arithmetic} {integer}); ({integer} {arithmetic} {number})
        ({integer} / {integer}); ({number} DIV {number}); pmod({number}, {number})
        try_divide({number}, {number}); round({number}, {places}); bround({number}, {places})
        ceil({number}, {places}); abs({number}); sign({number}); nanvl({number}, {number})
        {cast}({number} AS {fractional}); {cast}({digits} AS {fractional})
        {cast}({any} AS {fractional}); coalesce({number}, {integer}); nullif({number}, {number})
        greatest({number}, {integer}); if({flag}, {number}, {number})
        sqrt({number}); floor({number}, {places}); least({number}, {number}); rint({number})
        try_subtract({number}, {number}); nvl2({any}, {number}, {digits})
        months_between({time}, {time}); extract({unit} FROM {time})
        extract({unit} FROM {duration}); extract({unit} FROM {months})
    """),
    "text": each("""
        CAST({any} AS STRING); ({text} || {text}); concat_ws({text}, {text}, {text})
        upper({text}); initcap({text}); trim({text}); substring({text}, {count}, {count})
        lpad({text}, {count}, {text}); replace({text}, {text}, {text}); coalesce({text}, {any})
        lower({text}); reverse({text}); left({text}, {count}); right({text}, {count})
        split_part({text}, {text}, {count}); translate({text}, {text}, {text}); md5({text})
        substring_index({text}, {text}, {count}); hex({integer}); format_number({number}, 2)
        to_json(named_struct('a', {any})); CAST(array({any}, {any}) AS STRING)
        CAST(map({count}, {any}) AS STRING); array_join(sort_array({array}), {text})
        date_format({time}, {written}); date_format({date}, {written})
        from_unixtime({count} * 1000000L); dayname({date}); CAST({array}[{count}] AS STRING)
        CAST(element_at({array}, {count}) AS STRING)
        CAST({cast}({array} AS ARRAY<{whole}>) AS STRING)
        CAST(make_interval({count}, {count}, 0, {count}, {count}) * {count} AS STRING)
    """),
    "date": each("""
        {cast}({moment} AS DATE); {cast}({time} AS DATE); to_date({moment}, {read})
        to_date({moment}); ({date} {sign} {count}); date_add({date}, {count})
        add_months({date}, {count}); last_day({date}); next_day({date}, 'Tu')
        trunc({date}, '{unit}'); make_date(2024, {count}, {count}); ({date} {sign} {months})
        coalesce({date}, {date})
    """),
    "time": each("""
        {cast}({moment} AS {instant}); {cast}({time} AS {instant}); {cast}({date} AS {instant})
        {cast}({number} AS TIMESTAMP); to_timestamp({moment}, {read}); to_timestamp_ntz({moment})
        try_to_timestamp({moment}, {read}); ({time} {sign} {duration}); ({time} {sign} {months})
        ({date} {sign} {duration}); date_trunc('{unit}', {time}); timestamp_seconds({number})
        timestampadd({unit}, {count}, {time}); from_utc_timestamp({time}, {zone})
        to_utc_timestamp({time}, {zone}); convert_timezone({zone}, {zone}, {time})
        convert_timezone({zone}, {time}); make_timestamp(2024, 3, {count}, {count}, 30, {number})
        make_timestamp_ltz(2024, 11, 3, {count}, 30, {count}, {zone}); greatest({time}, {date})
        ({time} {sign} make_interval(0, {count}, 0, {count}, {count}))
        time_bucket(INTERVAL 5 HOURS, {time}); time_bucket(INTERVAL 2 MONTHS, {time})
        time_bucket(INTERVAL 36 HOURS, {time}); time_bucket(INTERVAL 7 DAYS, {time})
        try_element_at(sequence({time}, TIMESTAMP '2024-12-01', INTERVAL 24 HOURS), 2)
    """),
    "duration": each("""
        ({time} - {time}); ({date} - {date}); ({duration} {sign} {duration}); (- {duration})
        ({duration} * {number}); ({duration} / {number}); ({duration} / {count}); abs({duration})
        try_add({duration}, {duration}); make_dt_interval({count}, {count}, {count}, {number})
        {cast}({duration} AS INTERVAL {days}); {cast}({number} AS INTERVAL {days})
        {cast}({text} AS INTERVAL {days}); coalesce({duration}, {duration})
    """),
    "months": each("""
        ({months} {sign} {months}); ({months} * {number}); ({months} / {count})
        make_ym_interval({count}, {integer}); {cast}({months} AS INTERVAL {years})
        {cast}({integer} AS INTERVAL {years}); {cast}({text} AS INTERVAL {years})
    """),
    "flag": each("""
        ({number} {comparison} {number}); ({integer} {comparison} {number})
        ({integer} {comparison} {digits}); ({number} {comparison} {digits})
        ({text} {comparison} {text}); ({time} {comparison} {time}); ({date} {comparison} {moment})
        ({duration} {comparison} {duration}); ({flag} {comparison} {any})
        ({integer} IN ({integer}, {number})); ({digits} IN ({integer}, {count}))
        ({date} IN ({moment}, {date})); ({number} BETWEEN {integer} AND {number})
        ({flag} AND {flag}); ({flag} OR NOT {flag}); {cast}({any} AS BOOLEAN); isnan({number})
        ({any} {comparison} {any}); (struct({number}) {comparison} struct({integer}))
        ({array} {comparison} {array}); array_contains({array}, {number}); contains({text}, {text})
        ({text} LIKE {text})
    """),
}
