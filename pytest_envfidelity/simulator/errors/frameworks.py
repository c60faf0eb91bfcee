"""The stock validation messages of widespread frameworks, as data.

A line is `topic | message | code`. A topic is a cause, the JSON type that a value should have had (`type` for any), or
a format. `{name}` is the member, `{value}`, `{repr}` and `{json}` are its value, `{type}` and `{given}` are the
expected and the sent type, and `{*}` is text that we can recognise but not write.
"""

from __future__ import annotations

from collections.abc import Mapping

THOROUGH = ("pydantic", "pydantic 1", "django rest framework", "django", "marshmallow", "cerberus", "rails", "ozzo")
"""The frameworks that do not stop at the first fault."""

COERCING = ("pydantic 1", "django rest framework", "django", "rails", "grape", "ozzo", "sql")
"""Those that take a number for a text."""
OPEN = ("jsonschema",)
"""Those that let an unknown member pass unless they are told otherwise."""

FRAMEWORKS: Mapping[str, str] = {
    "pydantic": """
        required | Field required | missing
        integer | Input should be a valid integer, unable to parse string as an integer | int_parsing
        number | Input should be a valid number, unable to parse string as a number | float_parsing
        boolean | Input should be a valid boolean, unable to interpret input | bool_parsing
        string | Input should be a valid string | string_type
        array | Input should be a valid list | list_type
        object | Input should be a valid dictionary | dict_type
        datetime | Input should be a valid datetime or date, input is too short | datetime_from_date_parsing
        date | Input should be a valid date or datetime, input is too short | date_from_datetime_parsing
        negative | Input should be greater than or equal to 0 | greater_than_equal
        blank | String should have at least 1 character | string_too_short
        unknown-member | Extra inputs are not permitted | extra_forbidden""",
    "pydantic 1": """
        required | field required | value_error.missing
        integer | value is not a valid integer | type_error.integer
        number | value is not a valid float | type_error.float
        boolean | value could not be parsed to a boolean | type_error.bool
        array | value is not a valid list | type_error.list
        datetime | invalid datetime format | value_error.datetime
        null | none is not an allowed value | type_error.none.not_allowed""",
    "django rest framework": """
        required | This field is required. | required
        integer | A valid integer is required. | invalid
        number | A valid number is required. | invalid
        boolean | Must be a valid boolean. | invalid
        string | Not a valid string. | invalid
        array | Expected a list of items but got type "{given}". | not_a_list
        blank | This field may not be blank. | blank
        null | This field may not be null. | null
        date | Date has wrong format. Use one of these formats instead: YYYY-MM-DD. | invalid
        datetime | Datetime has wrong format. Use one of these formats instead: \
YYYY-MM-DDThh:mm[:ss[.uuuuuu]][+HH:MM|-HH:MM|Z]. | invalid
        email | Enter a valid email address. | invalid
        url | Enter a valid URL. | invalid
        identifier | Enter a valid "slug" consisting of letters, numbers, underscores or hyphens. | invalid
        negative | Ensure this value is greater than or equal to 0. | min_value
        choice | "{value}" is not a valid choice. | invalid_choice
        broken | Invalid pk "{value}" - object does not exist. | does_not_exist
        unknown-target | Select a valid choice. {value} is not one of the available choices. | invalid_choice
        bad-page | Invalid page. | not_found""",
    "django": """
        required | This field cannot be blank. | blank
        null | This field cannot be null. | null
        valueless | This field cannot be null. | null
        integer | “{value}” value must be an integer. | invalid
        email | Enter a valid email address. | invalid
        url | Enter a valid URL. | invalid
        negative | Ensure this value is greater than or equal to 0. | min_value
        choice | Value {repr} is not a valid choice. | invalid_choice""",
    "marshmallow": """
        required | Missing data for required field.
        integer | Not a valid integer.
        number | Not a valid number.
        boolean | Not a valid boolean.
        string | Not a valid string.
        array | Not a valid list.
        null | Field may not be null.
        date | Not a valid date.
        datetime | Not a valid datetime.
        email | Not a valid email address.
        url | Not a valid URL.
        unknown-member | Unknown field.""",
    "cerberus": """
        required | required field
        type | must be of {type} type
        datetime | must be of datetime type
        null | null value not allowed
        blank | empty values not allowed
        negative | min value is 0
        choice | unallowed value {value}
        unknown-member | unknown field""",
    "jsonschema": """
        required | '{name}' is a required property
        type | {repr} is not of type '{type}'
        negative | {repr} is less than the minimum of 0
        unknown-member | Additional properties are not allowed ('{name}' was unexpected)""",
    "ajv": """
        required | must have required property '{name}' | required
        type | must be {type} | type
        email | must match format "email" | format
        datetime | must match format "date-time" | format
        date | must match format "date" | format
        negative | must be >= 0 | minimum
        choice | must be equal to one of the allowed values | enum
        unknown-member | must NOT have additional properties | additionalProperties""",
    "joi": """
        required | "{name}" is required | any.required
        integer | "{name}" must be a number | number.base
        number | "{name}" must be a number | number.base
        boolean | "{name}" must be a boolean | boolean.base
        string | "{name}" must be a string | string.base
        array | "{name}" must be an array | array.base
        blank | "{name}" is not allowed to be empty | string.empty
        email | "{name}" must be a valid email | string.email
        datetime | "{name}" must be a valid date | date.base
        negative | "{name}" must be greater than or equal to 0 | number.min
        unknown-member | "{name}" is not allowed | object.unknown""",
    "yup": """
        required | {name} must be defined.
        required | {name} is a required field
        integer | {name} must be a `number` type, but the final value was: `{json}`.
        type | {name} must be a `{type}` type, but the final value was: `{json}`.
        email | {name} must be a valid email
        negative | {name} must be greater than or equal to 0""",
    "zod": """
        required | Invalid input: expected {*}, received undefined | invalid_type
        integer | Invalid input: expected number, received {given} | invalid_type
        type | Invalid input: expected {type}, received {given} | invalid_type""",
    "class-validator": """
        required | {name} should not be empty | isNotEmpty
        integer | {name} must be an integer number | isInt
        number | {name} must be a number conforming to the specified constraints | isNumber
        boolean | {name} must be a boolean value | isBoolean
        string | {name} must be a string | isString
        array | {name} must be an array | isArray
        email | {name} must be an email | isEmail
        negative | {name} must not be less than 0 | min
        unknown-member | property {name} should not exist | whitelistValidation""",
    "graphql": """
        integer | Int cannot represent non-integer value: {json}
        number | Float cannot represent non numeric value: {json}
        boolean | Boolean cannot represent a non boolean value: {json}
        string | String cannot represent a non string value: {json}""",
    "rails": """
        required | can't be blank | blank
        required | cannot be blank | blank
        integer | is not a number | not_a_number
        number | is not a number | not_a_number
        date | is not a valid date | invalid
        email | is invalid | invalid
        url | is invalid | invalid
        identifier | is invalid | invalid
        negative | must be greater than or equal to 0 | greater_than_or_equal_to
        choice | is not included in the list | inclusion
        duplicate | has already been taken | taken""",
    "grape": """
        required | {name} is missing
        type | {name} is invalid
        choice | {name} does not have a valid value""",
    "laravel": """
        required | field is required.
        integer | field must be an integer.
        number | field must be a number.
        boolean | field must be true or false.
        string | field must be a string.
        array | field must be an array.
        date | field must be a valid date.
        datetime | field must be a valid date.
        email | field must be a valid email address.
        url | field must be a valid URL.
        negative | field must be at least 0.
        duplicate | has already been taken.""",
    "symfony": """
        required | This value should not be blank.
        null | This value should not be null.
        email | This value is not a valid email address.
        url | This value is not a valid URL.
        negative | This value should be either positive or zero.
        choice | The value you selected is not a valid choice.
        duplicate | This value is already used.""",
    "bean validation": """
        required | must not be blank | NotBlank
        null | must not be null | NotNull
        email | must be a well-formed email address | Email
        negative | must be greater than or equal to 0 | Min""",
    "go validator": """
        required | failed on the 'required' tag
        email | failed on the 'email' tag
        url | failed on the 'url' tag
        choice | failed on the 'oneof' tag""",
    "ozzo": """
        required | Cannot be blank. | validation_required
        email | Must be a valid email address. | validation_is_email
        url | Must be a valid url. | validation_invalid_url
        duplicate | Value must be unique. | validation_not_unique""",
    "sql": """
        required | NOT NULL constraint failed:
        duplicate | UNIQUE constraint failed:""",
}
