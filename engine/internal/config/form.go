package config

import "reflect"

// Form tells the JSON Schema and the reference how a setting may be written, where its Go type does not.
type Form struct {
	// Name is for the reference. Without one, Like is described.
	Name string
	// Like lists plain types that are written the same way. None stands for any value.
	Like []reflect.Type
	// Enum lists the values, if they are few.
	Enum []string
}

// Former is a setting with a Form. Every Decoder should be one.
type Former interface{ Form() Form }

// Like returns the form of a setting that is written as a T is.
func Like[T any](name string) Form {
	return Form{Name: name, Like: []reflect.Type{reflect.TypeFor[T]()}}
}

// FormOf returns the form of a setting's type, if it has one of its own.
func FormOf(t reflect.Type) (Form, bool) {
	switch setting := reflect.New(t).Interface().(type) {
	case Former:
		return setting.Form(), true
	case Decoder, *Node:
		return Form{Name: "any value"}, true
	}
	return Form{}, false
}
