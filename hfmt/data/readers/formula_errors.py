"""What a spreadsheet leaves in a cell whose formula failed."""

# By shape, since a spreadsheet writes them in its user's language: #N/A, #DIV/0!, #WERT!, #¿NOMBRE?, #ЗНАЧ!.
FORMULA_ERRORS = r"^(#[¡¿]?\p{Lu}[\p{Lu}/0]+[!?]|#\p{Lu}[/.]\p{Lu}\.?|#NV|#GETTING_DATA|Err:5\d\d)\s*$"
FORMULA_ERROR_STARTS = ("#", "Err:")
